// Compiles through a cache on disk. A file there is the code and then its checksum; one that cannot
// be read or written is simply a miss.
#include "backends/cuda/gpu.h"
#include "backends/cuda/nvrtc.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/system.h"

// Leaves `folder` empty if there is to be no cache.
static void find_folder(tn_text *folder) {
  const char *chosen = tn_system_variable("TENON_CACHE_DIR");
  if (chosen) {
    tn_text_add(folder, "%s", chosen);
    return;
  }
  tn_system_cache_folder(folder);
  if (folder->size) tn_text_add(folder, "/tenon");
}

static tn_blob *read_entry(const char *path, uint64_t key) {
  tn_blob *entry;
  uint64_t checksum = 0;
  tn_status_destroy(tn_file_read(path, &entry));
  if (entry && entry->size > sizeof checksum) {
    entry->size -= sizeof checksum;
    memcpy(&checksum, entry->data + entry->size, sizeof checksum);
    entry->data[entry->size] = 0;
    if (checksum == tn_hash(key, entry->data, entry->size)) return entry;
  }
  tn_blob_release(entry);
  return NULL;
}

static void write_entry(const char *folder, const char *path, uint64_t key, const tn_blob *code) {
  uint64_t checksum = tn_hash(key, code->data, code->size);
  tn_text entry = {0};
  tn_text_append(&entry, code->data, code->size);
  tn_text_append(&entry, &checksum, sizeof checksum);
  tn_status_destroy(tn_folder_create(folder));
  if (!entry.failed) tn_status_destroy(tn_file_replace(path, tn_text_span(&entry), false));
  tn_text_clear(&entry);
}

tn_status tn_gpu_compile(const tn_backend *backend, const char *source, tn_blob **out_code) {
  const tn_gpu *gpu = tn_gpu_of(backend);
  const tn_nvrtc *nvrtc;
  *out_code = NULL;
  TN_TRY(tn_nvrtc_find(gpu->arch, gpu->context ? tn_cu.version : 0, &nvrtc));
  uint64_t key = tn_hash_text(100 * (uint64_t)nvrtc->major + (uint64_t)nvrtc->minor, source);
  tn_text folder = {0}, path = {0};
  find_folder(&folder);
  if (folder.size) tn_text_add(&path, "%s/%016" PRIx64 ".kernel", folder.data, key);
  if (path.size) *out_code = read_entry(path.data, key);
  tn_status status = NULL;
  if (!*out_code) {
    status = tn_nvrtc_compile(nvrtc, source, gpu->arch, gpu->is_ptx, out_code);
    if (!status && path.size) write_entry(folder.data, path.data, key, *out_code);
  }
  tn_text_clear(&folder);
  tn_text_clear(&path);
  return status;
}
