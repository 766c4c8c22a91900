#pragma once

#include "gyre/gyre.hpp"
#include "runtime/job.hpp"

namespace gyre {

/// Opens and makes the public handles.
struct Internals {
  static const std::shared_ptr<runtime::Allocation>& allocation(const RawBuffer& buffer) { return buffer.allocation_; }
  static RawBuffer buffer(std::shared_ptr<runtime::Allocation> allocation, std::uint64_t offset, std::uint64_t count,
                          Element element) {
    RawBuffer made;
    made.allocation_ = std::move(allocation);
    made.offset_ = offset;
    made.count_ = count;
    made.element_ = element;
    return made;
  }
  static std::uint64_t offset(const RawBuffer& buffer) { return buffer.offset_; }

  static const std::shared_ptr<const runtime::Entry>& entry(const Entry& entry) {
    if (!entry.entry_) throw Error(ErrorKind::Argument, "this Entry is empty", "take one from a module");
    return entry.entry_;
  }
  static Entry entry(std::shared_ptr<const runtime::Entry> entry) {
    Entry made;
    made.entry_ = std::move(entry);
    return made;
  }
  static Prepared prepared(std::shared_ptr<runtime::Prepared> prepared) {
    Prepared made;
    made.prepared_ = std::move(prepared);
    return made;
  }
  static Run run(std::shared_ptr<runtime::Job> job) {
    Run made;
    made.job_ = std::move(job);
    return made;
  }
  static Results results(std::shared_ptr<runtime::Job> job, std::size_t item = 0) {
    Results made;
    made.job_ = std::move(job);
    made.item_ = item;
    return made;
  }
  static Device device(std::shared_ptr<runtime::Session> session) {
    Device made;
    made.session_ = std::move(session);
    return made;
  }
  static Module module(std::shared_ptr<Module::Content> content) {
    Module made;
    made.content_ = std::move(content);
    return made;
  }
  static Module::Content& content(const Module& module) {
    if (!module.content_) throw Error(ErrorKind::Argument, "this Module is empty", "make one with compile() or load()");
    return *module.content_;
  }
  static const std::vector<runtime::SequenceItem>& items(const Sequence& sequence) { return sequence.items_; }
};

}  // namespace gyre
