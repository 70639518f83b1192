#pragma once

// Typed messages on top of the network's packets.

#include <faultline/devices/network.hpp>

namespace faultline {

// A request names the type of its reply: `struct Get { using Reply = int; std::string key; };`
template <class Message>
concept Request = requires { typename Message::Reply; };

template <class Message>
struct Handler : HandlerBase {
  virtual void handle(Message& message, NodeId sender, ReturnAddress reply_to) = 0;
};

template <class Derived, class Body>
struct TypedPacket : Packet {
  TypedPacket(Label message_label, ReturnAddress address, bool may_run_code, Body&& message)
      : Packet(message_label, address, may_run_code), body(std::move(message)) {}

  Packet* clone() const final { return new Derived(label, reply_to, runs_code, Body(body)); }
  std::string print(Printer printer) const final { return printer.print(body); }

  static void send(Machine& from, NodeId to, Label label, ReturnAddress address, bool runs_code, Body&& message) {
    if (!from.scheduler.may_act(from)) return;
    Machine& receiver = from.network.machine(to);
    const Digest contents = compute_digest(message);
    Packet& packet = *new Derived(label, address, runs_code, std::move(message));
    packet.owner = &receiver;
    from.network.transmit(from, receiver, packet, contents);
  }

  // Flattened, so that the digest stays in registers.
  [[gnu::flatten]] static Digest compute_digest(const Body& message) {
    Digest contents;
    contents.add(message);
    return contents;
  }

  Body body;
};

template <class Message>
struct MessagePacket final : TypedPacket<MessagePacket<Message>, Message> {
  using TypedPacket<MessagePacket, Message>::TypedPacket;

  Fiber* fire() override {
    Machine& to = this->receiver();
    if (!to.network.admit(*this, true)) return nullptr;
    HandlerBase* handler = to.find_handler(&type_tag<Message>, reflect::message_label<Message>);
    if (handler == nullptr) {
      to.scheduler.record_unhandled_message(to, this->label);
      to.network.drop(*this, "no handler");
      return nullptr;
    }
    const std::unique_ptr<MessagePacket> self(this);
    to.network.record_receipt(*this);
    static_cast<Handler<Message>*>(handler)->handle(this->body, this->sender->id, this->reply_to);
    return nullptr;
  }
};

template <class Reply>
struct ReplyPacket final : TypedPacket<ReplyPacket<Reply>, Reply> {
  using TypedPacket<ReplyPacket, Reply>::TypedPacket;

  Fiber* fire() override {
    Network& network = this->receiver().network;
    if (!network.admit(*this, false)) return nullptr;
    PendingCall* call = network.find_pending_call(*this);
    if (call == nullptr) {
      network.drop(*this, "no pending call");
      return nullptr;
    }
    const std::unique_ptr<ReplyPacket> self(this);
    network.record_receipt(*this);
    return call->accept(this->reply_to.index, &this->body);
  }
};

template <class Message>
void send_message(Machine& from, NodeId to, std::type_identity_t<Message>&& message, ReturnAddress reply_to = {}) {
  MessagePacket<Message>::send(from, to, reflect::message_label<Message>, reply_to, true, std::move(message));
}

// Sends the reply to one request, now or later. It is valid in the incarnation that received the request, and can be
// copied.
template <Request Message>
class Responder {
 public:
  using Reply = typename Message::Reply;

  Responder() = default;  // Discards the reply.
  Responder(Machine& machine, NodeId caller, ReturnAddress address)
      : machine_(&machine), caller_(caller), address_(address) {}

  NodeId caller() const { return caller_; }

  void operator()(Reply reply) const {
    if (address_.slot == 0) return;
    ReplyPacket<Reply>::send(*machine_, caller_, reflect::message_label<Message, true>, address_, address_.runs_code,
                             std::move(reply));
  }

 private:
  Machine* machine_ = nullptr;
  NodeId caller_;
  ReturnAddress address_;
};

}  // namespace faultline
