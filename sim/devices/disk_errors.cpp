// Chooses which operations fail under the faults io_error and disk_full.

#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/devices/disk.hpp>

namespace faultline {

void Disk::set_error_rate(Probability probability, Duration until) {
  error_probability_ = probability;
  errors_until_ = until;
}

// Writes and blocking syncs have a sequence of choices apart from choose_status, since failure files store its keys.
bool Disk::choose_write_error(Label name, const ChoicePoint* step) {
  static constexpr ChoiceDescriptor error{"error", ChoiceKind::fault, 0b10};
  if (scheduler_.now() >= errors_until_ ||
      !scheduler_.choices.choose_bool(next_choice_point("io"), error, error_probability_))
    return false;
  const auto describe = [&] {
    return fmt::format("{} gets an I/O error on a {} of '{}'", owner_.name, step != nullptr ? "sync" : "write",
                       name.text);
  };
  has_injected_error_ = true;
  scheduler_.count_fault("io-error", owner_, describe, step);
  return true;
}

// `operation` completes the phrase "gets an I/O error on ... `name`".
IoStatus Disk::choose_status(const char* operation, std::string_view name, bool needs_space) {
  static constexpr ChoiceDescriptor failure{"failure", ChoiceKind::fault, 0b10};
  Choices& choices = scheduler_.choices;
  if (needs_space && is_full_ &&
      choices.choose_bool(next_choice_point("disk-space"), failure, Probability::one_in(2))) {
    has_injected_error_ = true;
    scheduler_.count_fault("no-space", owner_, [&] {
      return fmt::format("{} runs out of space on {} '{}'", owner_.name, operation, name);
    });
    return IoStatus::no_space;
  }
  if (scheduler_.now() >= errors_until_ ||
      !choices.choose_bool(next_choice_point("disk-operation"), failure, error_probability_))
    return IoStatus::ok;
  has_injected_error_ = true;
  scheduler_.count_fault("io-error", owner_,
                         [&] { return fmt::format("{} gets an I/O error on {} '{}'", owner_.name, operation, name); });
  return IoStatus::io_error;
}

IoStatus Disk::choose_write_status(Label name, uint64_t added_bytes) {
  has_injected_error_ |= is_full_;
  if (is_full_ || added_bytes > get_free_bytes()) return IoStatus::no_space;
  return choose_write_error(name, nullptr) ? IoStatus::io_error : IoStatus::ok;
}

uint64_t Disk::choose_partial_write_size(Label name, uint64_t max_size) {
  static constexpr ChoiceDescriptor written{"written", ChoiceKind::fault, 0b10};
  if (max_size == 0) return 0;
  const ChoicePoint choice_point = next_choice_point("partial-write");
  const uint64_t bits = scheduler_.choices.get_random_bits(choice_point, written);
  const uint64_t sampled_size = bits % 2 == 0 ? 0 : 1 + reduce_to_range(bits, max_size);
  const uint64_t size = scheduler_.choices.resolve(choice_point, written, max_size, sampled_size);
  if (size > 0)
    scheduler_.count_fault("partial-write", owner_, [&] {
      return fmt::format("{}'s failed write to '{}' stores its first {}", owner_.name, name.text,
                         format_count(size, "byte"));
    });
  return size;
}

// Reads by checkers and by the destructors of a dead process never fail.
IoStatus Disk::choose_read_status(std::string_view name) {
  return is_failing() && is_process_running() ? choose_status("a read of", name, false) : IoStatus::ok;
}

// With delayed allocation, a full disk can fail the sync of a write that succeeded.
IoStatus Disk::choose_sync_status(Label name, bool is_blocking, bool needs_space) {
  const ChoicePoint step = Choices::make_choice_point(owner_, "sync", 1);
  if (is_blocking && choose_write_error(name, &step)) return IoStatus::io_error;
  if (is_blocking && !(needs_space && is_full_)) return IoStatus::ok;
  return choose_status("a sync of", name.text, needs_space);
}

}  // namespace faultline
