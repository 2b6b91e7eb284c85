#include "cuda/replay_compiler.h"

#include <algorithm>

#include "cuda/convolution.h"
#include "cuda/program_builder.h"
#include "runtime/support/interruption.h"

namespace rushlight::core::cuda {
namespace {

using Task = Replay::Task;

/// One block executes about this many of the IR's instructions in the time that a launch takes.
constexpr double instructions_of_a_launch = 128 << 10;
/// One block has too few threads to hide the wait for memory, which counts as this many in each iteration.
constexpr double instructions_of_a_wait = 32;
/// A loop gains more from one block, whose cache keeps the weights from trip to trip.
constexpr double launches_worth_a_trip = 3;
/// Keeps a joint kernel's parameters and its time in the driver's compiler small.
constexpr size_t most_joint_buffers = 96;
constexpr size_t most_joint_instructions = 2048;

/// How many instructions it executes. Infinite if one block must not be left to run it.
double work_for_one_block(const Kernel& kernel) {
  if (!are_constant(kernel.extents) || kernel.can_fail()) return std::numeric_limits<double>::infinity();
  return static_cast<double>(product_of_all(kernel.extents).exact()) *
             (static_cast<double>(kernel.inner.instructions.size()) + instructions_of_a_wait) +
         static_cast<double>(results_of(kernel).exact()) *
             static_cast<double>(kernel.outer.instructions.size());
}

class ReplayCompiler {
 public:
  ReplayCompiler(Replay& work, Gpu& gpu, const Target& target)
      : work_(work), gpu_(gpu), builder_(gpu, target) {}

  void run() {
    for (std::span<const Task> rest = work_.tasks; !rest.empty();) {
      Interruption::poll_current();
      const size_t small = count_small_launches(rest);
      small > 1 ? add_joined(rest.first(small)) : add(rest[0]);
      rest = rest.subspan(std::max<size_t>(small, 1));
    }
    const std::shared_ptr<const Program> program = builder_.finish(work_.sizes);
    program->load();
    if (program->has_varying_shape) gpu_.idle_function();
    for (const Program::Repeat& repeat : program->repeats) work_.launch_count += repeat.stages.size();
    work_.code = program;
  }

 private:
  ptx::Bindings buffers_of(const Task& task, size_t number) const {
    const std::vector<Launch::Step>& steps = task.launches[number]->steps;
    ptx::Bindings buffers;
    for (const size_t input : task.operands[number]) {
      const Number step = steps.empty() ? 0 : builder_.number(steps[buffers.size()].bytes);
      buffers.push_back({{builder_.input(input), step}, work_.inputs[input].is_number});
    }
    return buffers;
  }

  void add_phases(const Task& task, int64_t threads, std::vector<ptx::Phase>& phases) const {
    for (size_t number = 0; number < task.launches.size(); ++number) {
      const Kernel& kernel = task.launches[number]->kernel;
      phases.push_back({&kernel, choose_in_team(kernel, threads), buffers_of(task, number)});
    }
  }

  static size_t count_small_launches(std::span<const Task> tasks) {
    size_t buffers = 0;
    size_t instructions = 0;
    const auto is_small = [&](const Task& task) {
      if (task.kind != Task::Kind::Launch) return false;
      const Kernel& kernel = task.launches[0]->kernel;
      buffers += task.operands[0].size();
      instructions += kernel.inner.instructions.size() + kernel.outer.instructions.size();
      return work_for_one_block(kernel) <= instructions_of_a_launch && buffers <= most_joint_buffers &&
             instructions <= most_joint_instructions;
    };
    return std::ranges::find_if_not(tasks, is_small) - tasks.begin();
  }

  /// One block runs them in turn, since a barrier costs much less than a launch.
  void add_joined(std::span<const Task> tasks) {
    std::vector<ptx::Phase> phases;
    for (const Task& task : tasks) add_phases(task, block_threads, phases);
    builder_.add_code([&](ptx::Writer& out) { return emit_rows(out, phases, 1, block_threads, 0); });
  }

  void add(const Task& task) {
    switch (task.kind) {
      case Task::Kind::Launch:
        return builder_.add_kernel(task.launches[0]->kernel, schedule_of(task.launches[0]->kernel),
                                   buffers_of(task, 0));
      case Task::Kind::Native: return add_native(task);
      case Task::Kind::Sweep: return add_sweep(task);
      case Task::Kind::Loop: return add_loop(task);
    }
  }

  Schedule schedule_of(const Kernel& kernel) {
    const auto finds = [&](bool is_installed, std::string_view name) {
      if (!is_installed && !work_.missing_library.starts_with("cuBLAS")) work_.missing_library = name;
      return is_installed;
    };
    if (suits_blas(kernel, builder_.target()) && finds(Blas::is_installed(gpu_), "cuBLAS"))
      return {Schedule::Method::Blas};
    const std::optional<ConvolutionKernel> convolution = as_convolution(kernel);
    if (convolution && finds(Dnn::is_installed(gpu_), "cuDNN") &&
        Dnn::Plan::is_possible(gpu_, convolution->shape, builder_.target().allows_tf32))
      return {Schedule::Method::Dnn};
    return choose_schedule(kernel, builder_.target());
  }

  void add_native(const Task& task) {
    std::vector<Number> buffers;
    for (const size_t input : task.operands[0]) buffers.push_back(builder_.input(input));
    builder_.add_native(task.native->kernel, scans_serially(task.native->kernel), buffers);
  }

  /// The temporaries that have shrunk to one row for each thread go to shared memory.
  void add_sweep(const Task& task) {
    std::map<size_t, int64_t> places;  // By input.
    std::vector<std::map<size_t, int64_t>> offsets(task.launches.size());
    int64_t shared_bytes = 0;
    Size longest_row = 0;
    for (size_t number = 0; number < task.launches.size(); ++number) {
      const Launch& launch = *task.launches[number];
      const Size row = product_of_all(launch.kernel.extents);
      if (row.sample() > longest_row.sample()) longest_row = row;
      for (size_t buffer = 0; buffer < launch.steps.size(); ++buffer) {
        if (!launch.steps[buffer].is_per_thread) continue;
        const auto [place, is_new] = places.try_emplace(task.operands[number][buffer], shared_bytes);
        if (is_new) shared_bytes += divide_up(launch.steps[buffer].bytes.exact(), 16) * 16;
        offsets[number][buffer] = place->second;
      }
    }
    const int64_t threads = choose_team(longest_row, std::max<int64_t>(task.count.sample(), 1), shared_bytes);
    std::vector<ptx::Phase> phases;
    add_phases(task, threads, phases);
    for (size_t number = 0; number < phases.size(); ++number) phases[number].shared_offsets = offsets[number];
    builder_.add_code([&](ptx::Writer& out) {
      return emit_rows(out, phases, builder_.number(task.count), threads, shared_bytes);
    });
  }

  /// A small body becomes a loop in one kernel. A large one is launched for each trip, and keeps to our own
  /// kernels, whose nodes in a graph are cheap to update.
  void add_loop(const Task& task) {
    const Number trips = task.trips_input ? builder_.input(*task.trips_input) : builder_.number(task.count);
    double work = 0;
    for (const auto& launch : task.launches) {
      work += work_for_one_block(launch->kernel);
      if (launch->kernel.can_fail()) builder_.expect_failure();
    }
    if (work <=
        launches_worth_a_trip * instructions_of_a_launch * static_cast<double>(task.launches.size())) {
      std::vector<ptx::Phase> phases;
      add_phases(task, block_threads, phases);
      return builder_.add_code([&](ptx::Writer& out) { return emit_trips(out, phases, trips); });
    }
    builder_.repeat(trips, [&] {
      for (size_t number = 0; number < task.launches.size(); ++number) {
        const Kernel& kernel = task.launches[number]->kernel;
        builder_.add_kernel(kernel, choose_schedule(kernel, builder_.target()), buffers_of(task, number));
      }
    });
  }

  Replay& work_;
  Gpu& gpu_;
  ProgramBuilder builder_;
};

}  // namespace

void compile_replay(Replay& work, Gpu& gpu, const Target& target) { ReplayCompiler(work, gpu, target).run(); }

}  // namespace rushlight::core::cuda
