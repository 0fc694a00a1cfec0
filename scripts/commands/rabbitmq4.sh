#!/usr/bin/env bash
# Run the integration tests on conda-forge's RabbitMQ 4. Arguments go to pytest.
source "$(dirname "$0")/../lib.sh"

need_conda rabbitmq4 'rabbitmq-server>=4'
build all
SIDEHARE_RABBITMQ=$(readlink -f build/rabbitmq4) exec bash scripts/test.d/90-integration.sh "$@"
