// Streams that undo compression and text encodings. They do their work on the CPU executor.
#pragma once

#include <memory>
#include <string>

#include "tandem/acero_lite/io/input_file.h"

namespace tandem::acero_lite {

// Decompresses `source` if it starts as gzip or Zstandard does.
std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> source, Pool* pool);

// Converts `source` to UTF-8 from `encoding`, any name that iconv knows. With no name, it is taken
// as UTF-8 unless it starts with the byte-order mark of UTF-16.
std::unique_ptr<ByteStream> Transcode(std::unique_ptr<ByteStream> source, std::string encoding,
                                      Pool* pool);

}  // namespace tandem::acero_lite
