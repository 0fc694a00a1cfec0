#ifndef SIDEHARE_TESTS_UNIT_WIRE_ENCODED_H_
#define SIDEHARE_TESTS_UNIT_WIRE_ENCODED_H_

#include <cstdint>
#include <string>

// AMQP's encoding, written apart from the code under test.
namespace sidehare::encoded {

inline std::string Short(const std::string& text) {
  return static_cast<char>(text.size()) + text;
}

inline std::string Number(uint64_t number, int width) {
  std::string bytes(width, '\0');
  for (int i = width - 1; i >= 0; --i, number /= 256) {
    bytes[i] = static_cast<char>(number % 256);
  }
  return bytes;
}

inline std::string Long(const std::string& bytes) {
  return Number(bytes.size(), 4) + bytes;
}

// Properties with these header entries, and the message id "id".
inline std::string WithHeaders(const std::string& entries) {
  return Number(0x2080, 2) + Long(entries) + Short("id");
}

// A field of `depth` tables within each other.
inline std::string NestedTables(int depth) {
  std::string field;
  for (int inside = depth - 1; inside >= 0; --inside) {
    field += "F" + Number((inside * 7) + 3, 4) + Short("k");
  }
  return field + "V";
}

}  // namespace sidehare::encoded

#endif  // SIDEHARE_TESTS_UNIT_WIRE_ENCODED_H_
