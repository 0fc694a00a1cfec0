#ifndef SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_SERVERS_H_
#define SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_SERVERS_H_

#include "tests/bench/peers/native/load.h"

namespace sidehare::bench {

// Serves at `settings.address` until standard input ends. With --api=bare it
// answers Publish at once; with --api=middleware it passes every message.
void Serve(const Settings& settings);

}  // namespace sidehare::bench

#endif  // SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_SERVERS_H_
