#ifndef SIDEHARE_DAEMON_SERVER_LIBRARY_LOGS_H_
#define SIDEHARE_DAEMON_SERVER_LIBRARY_LOGS_H_

namespace sidehare {

// Makes the errors of gRPC and Protobuf lines of our log, a few a minute. Their
// other lines are dropped: gRPC's traces would show tokens and bodies.
void CaptureLibraryLogs();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_LIBRARY_LOGS_H_
