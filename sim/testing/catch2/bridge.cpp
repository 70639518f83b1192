// Compiled in the user's project by the target faultline::catch2, so that it uses that project's version of Catch2.

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_test_case_info.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_registry_hub.hpp>
#include <catch2/interfaces/catch_interfaces_testcase.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#else
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include <catch2/catch.hpp>
#endif

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <set>
#include <source_location>

#include <faultline/testing/assertions.hpp>
#include <faultline/testing/catch2/assertion_handler.hpp>
#include <faultline/testing/check.hpp>

namespace faultline {
namespace {

#if __has_include(<catch2/catch_all.hpp>)
using ListenerBase = Catch::EventListenerBase;
using AssertionEndedResult = void;
#else
using ListenerBase = Catch::TestEventListenerBase;
using AssertionEndedResult = bool;
#endif

// Global, because Catch2 constructs the listener itself and gives no access to it.
struct TestProgramState {
  std::vector<std::string> sections;  // The first is the test case.
  std::map<std::string, int> check_counts_by_name;
  std::vector<std::string> started_tests;
  std::set<std::string> started_checks;
  std::map<std::string, std::string> regressions;  // The check that each file names, by path.
  std::set<std::string> replayed_regressions;
  bool has_replayed = false;
  bool has_assertion_failed = false;  // The latest assertion inside a run.
} program_state;

bool is_check_of_test(const std::string& check, const std::string& test) {
  return (check + check_name_separator).starts_with(test + check_name_separator);
}

bool is_check_of_any_test(const std::string& check) {
  return std::ranges::any_of(Catch::getRegistryHub().getTestCaseRegistry().getAllTests(),
                             [&](const auto& test) { return is_check_of_test(check, test.getTestCaseInfo().name); });
}

// True if `check` belongs to a test case that the command line did not select.
bool is_filtered_out(const std::string& check) {
  return is_check_of_any_test(check) && std::ranges::none_of(program_state.started_tests, [&](const std::string& test) {
           return is_check_of_test(check, test);
         });
}

std::string escape_test_filter(const std::string& name) {
  std::string filter;
  for (const char character : name) {
    if (std::string_view("\\,[]\"~").contains(character) || (character == '-' && filter.empty())) filter += '\\';
    filter += character;
  }
  return filter;
}

CheckSite make_check_site(const CheckOptions& options, const char* source_file) {
  std::string name;
  for (const std::string& section : program_state.sections)
    name += (name.empty() ? "" : check_name_separator) + section;
  if (!options.name.empty()) name += check_name_separator + options.name;
  if (const int number = ++program_state.check_counts_by_name[name]; number > 1)
    name += check_name_separator + std::to_string(number);
  program_state.started_checks.insert(name);
  return {name,
          source_file,
          {program_invocation_name, escape_test_filter(program_state.sections.at(0))},
          is_check_of_any_test};
}

void record_assertion_failure(const Catch::AssertionStats& stats) {
  const Catch::AssertionResult& result = stats.assertionResult;
  const std::string_view file = result.getSourceInfo().file;
  std::string detail = fmt::format("at {}:{}", file.substr(file.rfind('/') + 1), result.getSourceInfo().line);
  if (result.hasExpandedExpression()) detail += ", with " + result.getExpandedExpression();
  for (const Catch::MessageInfo& info : stats.infoMessages) detail += "\n" + info.message;
  // The name has no line number, so that a saved failure survives edits to the source file.
  assertions::record_failure(
      result.hasExpression() ? result.getExpressionInMacro() : std::string(result.getTestMacroName()), detail);
  program_state.has_assertion_failed = true;
  // `check` reports the failure once, after shrinking. The reporter, which is called next with the same non-const
  // object, would report it in every run of every worker.
  const_cast<Catch::AssertionResult&>(result).m_resultData.resultType = Catch::ResultWas::Ok;
}

// Catch2 offers a listener no way to change the exit status.
void set_no_verdict_exit_status() {
  std::atexit([] {
    std::fflush(nullptr);
    std::_Exit(3);
  });
}

// With a filter, a test case that was not selected may be the one to which such a file applies.
void require_regressions_replayed(bool has_failed) {
  const bool is_complete =
      program_state.started_tests.size() >=
      static_cast<size_t>(std::ranges::count_if(Catch::getRegistryHub().getTestCaseRegistry().getAllTests(),
                                                [](const auto& test) { return !test.getTestCaseInfo().isHidden(); }));
  for (const auto& [file, check] : program_state.regressions) {
    if (program_state.replayed_regressions.contains(file) || program_state.started_checks.contains(check) ||
        is_filtered_out(check))
      continue;
    fmt::print(stderr,
               "{} did not run: no check here was named '{}', and it applied to no other. If that check was renamed, "
               "edit the file's 'scenario'. If it is in another program, set .regressions to another directory.\n",
               file, check);
    if (is_complete && !has_failed) set_no_verdict_exit_status();
  }
}

// A program in which every check was skipped must not look as if the bug were fixed.
void require_replayed(const std::string& check) {
  if (program_state.has_replayed) return;
  if (is_filtered_out(check))
    return fmt::print(stderr, "Every check was skipped: FAULTLINE_REPLAY is for '{}'.\n", check);
  set_no_verdict_exit_status();
  fmt::print(stderr, "Nothing was replayed: FAULTLINE_REPLAY is for '{}', and this program has no such check.\n",
             check);
}

// Catch2 forbids exceptions from a listener, so its callbacks only record.
class FaultlineListener final : public ListenerBase {
 public:
  using ListenerBase::ListenerBase;

  static std::string getDescription() { return "Turns a failed assertion inside a simulation into a failed seed"; }

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    program_state.started_tests.push_back(test.name);
    program_state.check_counts_by_name.clear();
  }
  void sectionStarting(const Catch::SectionInfo& section) override {
    // Inside a run, Catch2 would enter only the first of several sections.
    assertions::record_misuse("move SECTION '" + section.name + "' outside faultline::check");
    program_state.sections.push_back(section.name);
  }
  void sectionEnded(const Catch::SectionStats& /*stats*/) override { program_state.sections.pop_back(); }

  AssertionEndedResult assertionEnded(const Catch::AssertionStats& stats) override {
    if (assertions::is_run_active() && !stats.assertionResult.isOk()) record_assertion_failure(stats);
    return static_cast<AssertionEndedResult>(true);
  }

  void testRunEnded(const Catch::TestRunStats& stats) override {
    require_regressions_replayed(stats.totals.assertions.failed > 0);
    if (const auto check = get_replay_check_name()) require_replayed(*check);
  }
};

void report_check_outcome(const CheckOutcome& outcome, std::source_location where) {
  program_state.regressions.insert(outcome.regressions.begin(), outcome.regressions.end());
  program_state.replayed_regressions.insert_range(outcome.replayed_regressions);
  program_state.has_replayed |= outcome.kind != CheckOutcome::Kind::skipped;
  Catch::AssertionHandler handler("faultline::check", {where.file_name(), where.line()}, {},
                                  Catch::ResultDisposition::Normal);
  handler.handleMessage(
      outcome.kind == CheckOutcome::Kind::failed ? Catch::ResultWas::ExplicitFailure : Catch::ResultWas::Ok,
      std::string(outcome.headline));
  if (!outcome.report.empty()) std::cout << outcome.report << '\n' << std::flush;
  handler.complete();
}

}  // namespace

// Both are declared in <faultline/catch2.hpp>.
void check(const CheckOptions& options, const Setup& setup, std::source_location where) {
  report_check_outcome(run_check(make_check_site(options, where.file_name()), options, setup), where);
}

void check(const CheckOptions& options, const Scenario& scenario, std::source_location where) {
  report_check_outcome(run_check(make_check_site(options, where.file_name()), options, scenario), where);
}

CATCH_REGISTER_LISTENER(FaultlineListener)

}  // namespace faultline

namespace Catch {

namespace assertions = faultline::assertions;

FaultlineAssertionHandler::FaultlineAssertionHandler(StringRef macro, const SourceLineInfo& line, StringRef expression,
                                                     ResultDisposition::Flags disposition)
    : info_{macro, line, expression, disposition} {
  if (!assertions::is_run_active()) get_wrapped();
}

FaultlineAssertionHandler::~FaultlineAssertionHandler() {
  if (!assertions::is_run_active()) wrapped_.reset();
}

// Inside a run it is constructed late, since other fibers may assert while this one's expression blocks.
AssertionHandler& FaultlineAssertionHandler::get_wrapped() {
  faultline::program_state.has_assertion_failed = false;
  if (!wrapped_) wrapped_.emplace(info_.macroName, info_.lineInfo, info_.capturedExpression, info_.resultDisposition);
  return *wrapped_;
}

bool FaultlineAssertionHandler::begin_evaluation() const {
  if (std::uncaught_exceptions() == 0) assertions::rethrow_if_unwinding();
  if (assertions::should_ignore_assertions()) return false;
  assertions::count_assertion((info_.capturedExpression.empty() ? info_.macroName : info_.capturedExpression).data());
  return true;
}

void FaultlineAssertionHandler::handleExpr(const ITransientExpression& expression) {
  if (begin_evaluation()) get_wrapped().handleExpr(expression);
}

void FaultlineAssertionHandler::handleMessage(ResultWas::OfType type, std::string message) {
  if (!assertions::should_ignore_assertions()) get_wrapped().handleMessage(type, std::string(message));
}

void FaultlineAssertionHandler::handle_event(void (AssertionHandler::*handle)()) {
  if (begin_evaluation()) (get_wrapped().*handle)();
}

void FaultlineAssertionHandler::complete() {
  if (!wrapped_) return;
  if (std::exchange(faultline::program_state.has_assertion_failed, false)) assertions::stop_running_fiber();
  wrapped_->complete();
}

FaultlineAssertionHandler::operator AssertionHandler&() {
  begin_evaluation();
  return get_wrapped();
}

void faultline_reject_generator_in_run() { assertions::record_misuse("move GENERATE outside faultline::check"); }

}  // namespace Catch
