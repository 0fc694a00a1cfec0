#ifndef SIDEHARE_DAEMON_BASE_IDS_H_
#define SIDEHARE_DAEMON_BASE_IDS_H_

#include <string>

namespace sidehare {

// A random UUID, with dashes. Unique, but not a secret.
std::string NewUuid();

// The same as 22 characters of URL-safe base64, for names.
std::string NewShortId();

// A number from `low` up to `high`, for jitter.
double RandomBetween(double low, double high);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_IDS_H_
