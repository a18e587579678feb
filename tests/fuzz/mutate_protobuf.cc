// Mutates protobuf's wire format. With no schema it serves every format, and may break any rule.

#include <algorithm>
#include <optional>
#include <utility>

#include "framework/formats/bytes.h"
#include "tests/fuzz/mutation.h"

namespace weir::fuzz {
namespace {

constexpr int kMaxDepth = 24;
enum Wire : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  Wire wire() const { return static_cast<Wire>(tag % 8); }

  uint64_t tag = 0;
  // One of these three holds the value.
  uint64_t number = 0;
  std::string bytes;
  std::vector<Field> children;
};
using Message = std::vector<Field>;

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

bool IsWord(std::string_view bytes) {
  return !bytes.empty() && std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; });
}

// Empty if the bytes are no message.
Message Parse(std::string_view bytes, int depth = 0) {
  Message message;
  while (!bytes.empty()) {
    Field& field = message.emplace_back(Field{TakeVarint(bytes).value_or(0)});
    std::optional<uint64_t> value;
    if (field.wire() == kVarint || field.wire() == kDelimited) value = TakeVarint(bytes);
    if (field.wire() == kFixed32) value = 4;
    if (field.wire() == kFixed64) value = 8;
    if (field.tag < 8 || !value) return {};
    if (field.wire() == kVarint) {
      field.number = *value;
      continue;
    }
    if (*value > bytes.size()) return {};
    const std::string_view content = bytes.substr(0, *value);
    bytes.remove_prefix(*value);
    if (field.wire() == kDelimited && depth < kMaxDepth && !IsWord(content)) {
      field.children = Parse(content, depth + 1);
    }
    if (field.children.empty()) field.bytes = content;
  }
  return message;
}

std::string Serialized(const Message& message) {
  std::string bytes;
  for (const Field& field : message) {
    const std::string content = field.bytes + Serialized(field.children);
    bytes += Varint(field.tag);
    if (field.wire() == kVarint) bytes += Varint(field.number);
    if (field.wire() == kDelimited) bytes += Varint(content.size());
    bytes += content;
  }
  return bytes;
}

struct Place {
  Field& field() const { return (*owner)[index]; }

  Message* owner;
  size_t index;
  // The tags of the field and of those around it, which stand for its type.
  std::string path;
};

void ListPlaces(Message& message, const std::string& path, std::vector<Place>& places) {
  for (size_t i = 0; i < message.size(); ++i) {
    const std::string own = path + Varint(message[i].tag);
    places.push_back({&message, i, own});
    ListPlaces(message[i].children, own, places);
  }
}

std::vector<Place> Places(Message& message) {
  std::vector<Place> places;
  ListPlaces(message, "", places);
  return places;
}

std::string MutatePackedVarints(std::string_view bytes, Dice& dice) {
  Strings items;
  while (const auto value = TakeVarint(bytes)) items.push_back(Varint(*value));
  if (items.empty() || dice.OneIn(4)) items.emplace_back();
  dice.Pick(items) = dice.OneIn(6) ? "" : Varint(dice.IntegerFor(1));
  std::string packed;
  for (const std::string& item : items) packed += item;
  return packed;
}

std::string MutateBytes(const Field& field, const Strings& words, Dice& dice) {
  if (field.wire() == kFixed32) return LittleEndianBytes(static_cast<float>(dice.Real()));
  if (field.wire() == kFixed64) return LittleEndianBytes(dice.Real());
  if (IsWord(field.bytes) || (field.bytes.empty() && dice.OneIn(2))) {
    return dice.OneIn(8) ? MutateText(field.bytes, "", dice) : dice.WordFor(field.bytes, words);
  }
  const bool may_be_elements = field.bytes.size() % 4 == 0 && !dice.OneIn(6);
  return may_be_elements ? MutateElements(field.bytes, dice)
                         : MutatePackedVarints(field.bytes, dice);
}

// A size or a dtype often has to change everywhere for the model to stay valid.
void ChangeValue(std::vector<Place> places, const std::vector<Place>& donated, Dice& dice) {
  std::erase_if(places, [](const Place& place) { return !place.field().children.empty(); });
  // Names far outnumber the numbers, and most changes to them are refused at once.
  Place place = dice.Pick(places);
  for (int i = 0; i < 2 && IsWord(place.field().bytes); ++i) place = dice.Pick(places);
  Strings words = {""};
  const bool is_donated = dice.OneIn(3);
  for (const Place& other : is_donated ? donated : places) {
    if (IsWord(other.field().bytes) && other.path == place.path)
      words.push_back(other.field().bytes);
  }
  const Field old = place.field();
  Field& changed = place.field();
  if (old.wire() == kVarint) {
    changed.number = dice.IntegerFor(static_cast<int64_t>(old.number));
  } else {
    changed.bytes = MutateBytes(old, words, dice);
  }
  if (!dice.OneIn(3)) return;
  for (const Place& other : places) {
    Field& field = other.field();
    if (other.path == place.path && field.number == old.number && field.bytes == old.bytes) {
      field = changed;
    }
  }
}

void ChangeStructure(const Place& place, std::vector<Place> donated, Dice& dice) {
  Message& owner = *place.owner;
  const auto position = owner.begin() + static_cast<ptrdiff_t>(place.index);
  std::erase_if(donated, [&](const Place& other) { return other.path != place.path; });
  if (dice.OneIn(3)) {
    owner.erase(position);
  } else if (donated.empty() || dice.OneIn(3)) {
    owner.insert(position, Field(*position));
  } else if (const Place& other = dice.Pick(donated); dice.OneIn(2)) {
    *position = other.field();
  } else {
    // A sibling may be of a kind that this message lacks.
    owner.insert(position, dice.Pick(*other.owner));
  }
}

}  // namespace

std::string MutateProtobuf(std::string_view message, std::string_view donor, Dice& dice) {
  Message fields = Parse(message);
  if (fields.empty()) return MutateElements(std::string(message), dice);
  Message donor_fields = Parse(donor);
  const std::vector<Place> places = Places(fields);
  if (dice.OneIn(3)) {
    ChangeStructure(dice.Pick(places), Places(donor_fields), dice);
  } else {
    ChangeValue(places, Places(donor_fields), dice);
  }
  return Serialized(fields);
}

}  // namespace weir::fuzz
