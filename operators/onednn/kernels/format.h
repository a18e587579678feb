#pragma once

#include <cstdint>

#include "platform/runtime/layout.h"

namespace weir::onednn {

// The layouts that oneDNN has names for. A Layout alone would not do: with 8 channels, nChw8c and
// channels-last are the same in memory, yet oneDNN picks its code by the name.
enum class Format : uint8_t { kPlain, kChannelsLast, kBlocked8, kBlocked16 };

// Plain, which costs a reorder, for a block that has no name.
inline Format FormatOf(Layout layout, int64_t channels) {
  if (layout.is_plain()) return Format::kPlain;
  if (layout.channel_block == channels) return Format::kChannelsLast;
  if (layout.channel_block == 8) return Format::kBlocked8;
  return layout.channel_block == 16 ? Format::kBlocked16 : Format::kPlain;
}

inline Layout LayoutOf(Format format, int64_t channels) {
  if (format == Format::kPlain) return {};
  if (format == Format::kChannelsLast) return {channels};
  return {format == Format::kBlocked8 ? 8 : 16};
}

}  // namespace weir::onednn
