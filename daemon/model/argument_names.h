#ifndef SIDEHARE_DAEMON_MODEL_ARGUMENT_NAMES_H_
#define SIDEHARE_DAEMON_MODEL_ARGUMENT_NAMES_H_

// RabbitMQ's arguments of queues and exchanges that several layers read.
namespace sidehare {

inline constexpr char kAlternateExchange[] = "alternate-exchange";
inline constexpr char kDeadLetterExchange[] = "x-dead-letter-exchange";
inline constexpr char kDeadLetterKey[] = "x-dead-letter-routing-key";
inline constexpr char kDeliveryLimitArgument[] = "x-delivery-limit";
inline constexpr char kQueueType[] = "x-queue-type";

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MODEL_ARGUMENT_NAMES_H_
