#!/usr/bin/env bash
exec bash "$(dirname "$0")/../python/build.sh" asyncio
