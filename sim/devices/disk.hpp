#pragma once

// A node's disk, with a page cache. docs/faults.md describes the fault model in full.
//
// Reads and writes take no time. A sync takes the disk's latency and makes earlier writes to that file durable.
// At a power loss each unsynced write is kept, lost or torn, and each unsynced directory change is kept or lost.
// When only the process dies, the page cache survives, still unsynced.
//
// Under the faults io_error and disk_full, operations can fail. A failed write may be partial. A failed sync may
// discard the writes that it covered: reads may still return them, and a later sync succeeds without writing them.
// A call that has no IoStatus to return ends the process on an error, as Node::exit_unless_ok does.

#include <expected>
#include <memory>
#include <string>
#include <vector>

#include <faultline/devices/delay.hpp>
#include <faultline/devices/device.hpp>
#include <faultline/kernel/scheduler.hpp>

namespace faultline {

enum class IoStatus : uint8_t {
  ok,
  io_error,   // EIO
  no_space,   // ENOSPC
  not_found,  // ENOENT
  dead,       // The node has died, and the calling fiber could not be unwound.
};

// The crash consistency that the file system guarantees.
enum class FileSystem : uint8_t {
  posix,  // Only what POSIX requires.
  // As with data=ordered: a file's sync also makes its name durable, directory changes persist in order, appends
  // persist as a prefix, and a rename over an existing file persists after the new file's data.
  ext4,
};

struct DiskOptions {
  Latency sync{100us, 500us, 0.01, 20ms};
  uint64_t capacity = UINT64_MAX;  // Bytes in named files; typed logs are not counted.
  FileSystem file_system = FileSystem::posix;
  bool atomic_sectors = false;  // If true, a power loss tears a write only at multiples of 512 bytes.
};

class Disk;
class File;
class Inode;
class Machine;
class Volume;
template <class Record>
class Log;

// The base of files and logs: a sequence of writes, of which a prefix is synced.
class StorageObject : public Pooled {
 public:
  StorageObject(Disk& disk, Label name) : disk_(disk), name_(name) {}
  StorageObject(const StorageObject&) = delete;
  StorageObject& operator=(const StorageObject&) = delete;
  virtual ~StorageObject() = default;

  // Blocks until all earlier writes are durable. After a failure, a retry does not make them durable.
  IoStatus sync();

  // Returns at once. Calls `done(IoStatus)` when the sync ends. If `done` takes no argument, it is called only on
  // success, and a failure ends the process.
  template <class Done>
  void sync(Done done);

 protected:
  friend Disk;
  friend Volume;

  // Writes are numbered from 1; this is the number of the latest.
  virtual uint64_t get_write_count() const = 0;
  virtual bool has_unsynced_writes() const = 0;
  // Applies a successful sync of the first `write_count` writes.
  virtual void make_durable(uint64_t write_count) = 0;
  // Applies a failed sync of the first `write_count` writes: chooses which of them will never be written back.
  virtual void discard_writes(uint64_t write_count) = 0;
  // Removes discarded writes from the page cache. Requires `has_discarded_writes_`.
  virtual void evict_discarded_writes() = 0;
  virtual void lose_power() = 0;
  virtual void wipe() = 0;
  // Damages durable data at a position derived from `random_bits`. Returns false if there is none.
  virtual bool corrupt(uint64_t random_bits) = 0;

  // Chooses whether the kernel evicts the discarded writes now, if there are any.
  void choose_eviction();

  Disk& disk_;
  Label name_;
  bool has_discarded_writes_ = false;  // True while the page cache holds writes that a failed sync discarded.

 private:
  IoStatus finish_sync(uint64_t write_count, bool is_blocking);
};

class Disk final : public Device {
 public:
  explicit Disk(Machine& machine);
  ~Disk() override;

  // Creates the file if it does not exist. The new name is durable only after sync_directory.
  File open(const std::string& name);
  std::expected<File, IoStatus> try_open(const std::string& name);
  // Creates the log if it does not exist. A log needs no sync_directory; see log.hpp.
  template <class Record>
  Log<Record>& open_log(std::string_view name);

  bool exists(const std::string& name);
  // The names of all files, sorted.
  std::vector<std::string> list();
  std::expected<std::vector<std::string>, IoStatus> try_list();

  // Both are atomic, and durable after sync_directory. After an io_error, the change may have been applied.
  // Renaming does not sync the file's contents.
  IoStatus rename(const std::string& from, const std::string& to);
  IoStatus remove(const std::string& name);
  // After a failure the changes are still pending, so a retry is safe.
  IoStatus sync_directory();

  // Evicts every write that a failed sync discarded, like posix_fadvise(POSIX_FADV_DONTNEED) on each file. Afterwards
  // reads return only data that is durable or that a sync can make durable. Invalidates the iterators of logs.
  void drop_caches();

  // The remaining members are for the simulator itself.

  // The directory tree, in whose root the calls above operate. See volume.hpp.
  Volume& get_volume();

  void on_crash(CrashMode mode) override;
  // Ends the process, drops the caches, and restarts the process a second later.
  [[gnu::cold]] void exit_after_error();

  // No sync finishes before `time`.
  void stall_until(Duration time);
  void set_full(bool is_full) { is_full_ = is_full; }
  // Until the time `until`, each operation fails with `probability`.
  void set_error_rate(Probability probability, Duration until);

  bool has_unsynced_writes() const;
  // True if a fault has failed an operation of this disk, or if its capacity is limited.
  bool may_have_failed() const { return has_injected_error_ || capacity_ != DiskOptions().capacity; }
  bool is_sync_in_progress() const { return scheduler_.now() < last_sync_end_; }

  // If true, the sampled outcome of a power loss is that every unsynced write is lost. Choice keys are unaffected.
  bool samples_total_loss = false;

 private:
  friend StorageObject;
  friend Inode;
  friend Volume;
  friend File;
  friend class RecordFile;
  template <class>
  friend class Log;
  friend class LogBase;
  friend class World;

  bool may_act() { return scheduler_.may_act(owner_); }
  bool is_process_running() const { return scheduler_.running().owner == &owner_ && owner_.state == Actor::State::up; }
  bool is_failing() const { return is_full_ || scheduler_.now() < errors_until_; }
  // Whether a write that adds `added_bytes` to its file succeeds.
  IoStatus check_write(Label name, uint64_t added_bytes) {
    if (!may_act()) return IoStatus::dead;
    return added_bytes == 0 && !is_failing() ? IoStatus::ok : choose_write_status(name, added_bytes);
  }
  IoStatus choose_write_status(Label name, uint64_t added_bytes);
  uint64_t choose_partial_write_size(Label name, uint64_t max_size);
  IoStatus choose_read_status(std::string_view name);
  IoStatus choose_status(const char* operation, std::string_view name, bool needs_space);
  bool choose_write_error(Label name, const ChoicePoint* step);
  uint64_t choose_loss(const ChoicePoint& choice_point, const ChoiceDescriptor& descriptor, uint64_t max_value,
                       uint64_t total_loss_value);
  ChoicePoint next_choice_point(Label label) { return scheduler_.choices.next_point(owner_, label); }
  uint64_t get_free_bytes() const { return capacity_ - std::min(used_bytes_, capacity_); }

  // Returns the time at which the sync ends, unless the disk stalls.
  Duration start_sync();
  // Returns false if the node died first.
  bool wait_for_sync(Duration end_time);
  IoStatus choose_sync_status(Label name, bool is_blocking, bool needs_space);
  [[gnu::cold]] void record_trace(TraceKind kind, Label name, std::string text);

  template <class Record>
  Log<Record>& get_log(std::string_view name);
  StorageObject* find_log(std::string_view name) const;
  void evict_discarded_writes(bool is_forced);

  void lose_power();
  void wipe();
  void corrupt();

  Scheduler& scheduler_;
  Actor& owner_;
  LatencyDistribution sync_latency_;
  uint64_t capacity_;
  FileSystem file_system_;
  bool has_atomic_sectors_;
  bool is_full_ = false;
  bool has_injected_error_ = false;
  bool drops_caches_at_exit_ = false;
  uint64_t used_bytes_ = 0;
  Duration last_sync_end_{};
  Duration stalled_until_{};
  Probability error_probability_;
  Duration errors_until_{};

  PoolVector<std::unique_ptr<StorageObject>> logs_;
  PoolMap<std::string_view, StorageObject*> logs_by_name_;
  std::unique_ptr<Volume> volume_;  // Null until a file is used.
};

template <class Done>
void StorageObject::sync(Done done) {
  if (!disk_.may_act()) return;
  const uint64_t write_count = get_write_count();
  const Duration end_time = disk_.start_sync();
  if (!disk_.may_act()) return;
  disk_.scheduler_.run_at(disk_.owner_, end_time, [this, write_count, done = std::move(done)]() mutable {
    const IoStatus status = finish_sync(write_count, false);
    if constexpr (std::is_invocable_v<Done&, IoStatus>)
      done(status);
    else if (status == IoStatus::ok)
      done();
    else
      disk_.exit_after_error();
  });
}

}  // namespace faultline
