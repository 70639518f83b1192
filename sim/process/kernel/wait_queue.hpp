#pragma once

#include <cstdint>

#include <faultline/kernel/intrusive_list.hpp>

namespace faultline::process {

// The subscribers to changes of one kernel object, such as blocked tasks and epoll instances.
class WaitQueue {
 public:
  static constexpr uint32_t all_events = UINT32_MAX;

  // Stays subscribed until it is destroyed or unlinked.
  class Entry : public IntrusiveListHook<Entry> {
   public:
    // `events` has the POLL* bits that may have changed. It must not block, or remove another entry of this queue.
    virtual void on_notify(uint32_t events) = 0;

   protected:
    ~Entry() = default;
  };

  void subscribe(Entry& entry) { entries_.push_back(entry); }
  // May be called from any code, including that of devices and destructors.
  void notify(uint32_t events = all_events) {
    for (auto entry = entries_.begin(); entry != entries_.end();) (entry++)->on_notify(events);
  }

 private:
  IntrusiveList<Entry> entries_;
};

}  // namespace faultline::process
