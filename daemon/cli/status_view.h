#ifndef SIDEHARE_DAEMON_CLI_STATUS_VIEW_H_
#define SIDEHARE_DAEMON_CLI_STATUS_VIEW_H_

#include <optional>
#include <string>

#include "daemon/base/time.h"
#include "sidehare/v1/admin.pb.h"

namespace sidehare::cli {

// An earlier status, from which to work out rates.
struct Earlier {
  v1::GetStatusResponse status;
  Duration ago;
};

// Tables of transports and consumers, then the problems. With `earlier`, rates
// take the place of totals.
std::string StatusAsText(const v1::GetStatusResponse& status,
                         const std::optional<Earlier>& earlier);

// One line with the fields of admin.proto. With `earlier`, each transport also
// has "per_second".
std::string StatusAsJson(const v1::GetStatusResponse& status,
                         const std::optional<Earlier>& earlier);

// A line for each problem of a transport or a consumer.
std::string Problems(const v1::GetStatusResponse& status);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_STATUS_VIEW_H_
