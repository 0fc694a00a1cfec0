#ifndef SIDEHARE_DAEMON_SERVER_RESTART_SETTINGS_H_
#define SIDEHARE_DAEMON_SERVER_RESTART_SETTINGS_H_

#include <string>
#include <vector>

#include "daemon/config/config.h"

namespace sidehare {

// Some settings cannot change while the daemon runs. Gives those in `wanted`
// their running values, and returns the keys of the ones that differed.
std::vector<std::string> KeepRestartSettings(const Config& running,
                                             Config& wanted);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_RESTART_SETTINGS_H_
