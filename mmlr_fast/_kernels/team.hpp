// A team of threads that lives for one call, and runs the parts of a task side by side.
//
// A result depends on the part's number alone, never on the thread that ran it. So the caller
// may take over a part whose thread is late, and a busy machine costs time but changes no bit.
#pragma once
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace mmlr {

using Task = void (*)(void* context, int part);

class ThreadTeam {
  public:
    explicit ThreadTeam(int size) : offers_(size) {
        try {
            for (int part = 1; part < size; ++part)
                place(threads_.emplace_back([=] { serve(part); }), ELSEWHERE);
        } catch (const std::system_error&) {
            // The system has no more threads to give; the caller runs those parts.
        }
    }

    ~ThreadTeam() {
        for (std::thread& thread : threads_) place(thread, HERE);  // while they surely live
        closing_ = true;
        wake_sleepers();
        for (std::thread& thread : threads_) thread.join();
    }

    // After a fork the threads exist in the parent only, and cannot be joined.
    bool owns_threads() const { return getpid() == process_; }

    void run(Task task, void* context, int parts) {
        if (parts == 1) return task(context, 0);
        for (int part = 1; part < parts; ++part) {
            offers_[part].task = task;
            offers_[part].context = context;
            offers_[part].state.store(OPEN, std::memory_order_release);
        }
        // A thread that dozes off just now only leaves its part to the caller.
        if (sleepers_.load(std::memory_order_relaxed) > 0) wake_sleepers();
        task(context, 0);
        for (int part = 1; part < parts; ++part) take(part);
        for (int part = 1; part < parts; ++part)
            if (wait_for(part)) place(threads_[part - 1], ELSEWHERE);
    }

  private:
    enum State { DONE, OPEN, TAKEN };
    enum Place { HERE, ELSEWHERE };
    // One cache line carries a part out and its completion back.
    struct alignas(128) Offer {
        std::atomic<State> state{DONE};
        Task task = nullptr;
        void* context = nullptr;
    };
    // Long enough to span the Python between two passes, since waking costs far more.
    static constexpr std::chrono::milliseconds PATIENCE{2};
    // A few tens of microseconds, which most waits within a sweep stay under.
    static constexpr int SPINS_PER_YIELD = 1024;

    // When every CPU is busy, Linux would leave a new thread to take turns with its creator.
    static void place([[maybe_unused]] std::thread& thread, [[maybe_unused]] Place where) {
#ifdef __linux__
        cpu_set_t cpus;
        if (const int cpu = sched_getcpu(); cpu >= 0 && !sched_getaffinity(0, sizeof cpus, &cpus)) {
            CPU_CLR(cpu, &cpus);
            if (where == HERE) {
                CPU_ZERO(&cpus);
                CPU_SET(cpu, &cpus);
            }
            pthread_setaffinity_np(thread.native_handle(), sizeof cpus, &cpus);  // may fail
        }
#endif
    }

    // The nanoseconds that a thread has run for, or -1.
    static long long time_run([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
        clockid_t clock;
        timespec time;
        if (!pthread_getcpuclockid(thread.native_handle(), &clock) && !clock_gettime(clock, &time))
            return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
#endif
        return -1;
    }

    // A thread that has lost its CPU to another program would be away for milliseconds, so it is
    // lent this one. Returns whether it was.
    bool wait_for(int part) {
        long long last_time = -1;
        bool is_here = false;
        for (int spins = 0; offers_[part].state != DONE; ++spins) {
            if (is_here) {
                std::this_thread::yield();
            } else if (relax(spins)) {
                const long long time = time_run(threads_[part - 1]);
                is_here = time >= 0 && time == std::exchange(last_time, time);
                if (is_here) place(threads_[part - 1], HERE);
            }
        }
        return is_here;
    }

    // Returns whether it gave way to other threads.
    static bool relax(int spins) {
        if (spins % SPINS_PER_YIELD == SPINS_PER_YIELD - 1) return std::this_thread::yield(), true;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("isb");
#endif
        return false;
    }

    void take(int part) {
        Offer& offer = offers_[part];
        State open = OPEN;
        if (offer.state != OPEN || !offer.state.compare_exchange_strong(open, TAKEN)) return;
        offer.task(offer.context, part);
        offer.state.store(DONE, std::memory_order_release);
    }

    void serve(int part) {
        const auto is_called = [&] { return offers_[part].state == OPEN || closing_; };
        while (!closing_) {
            const auto bedtime = std::chrono::steady_clock::now() + PATIENCE;
            for (int spins = 0; !is_called(); ++spins) {
                if (relax(spins) && std::chrono::steady_clock::now() > bedtime) {
                    std::unique_lock<std::mutex> lock(mutex_);
                    ++sleepers_;
                    alarm_.wait(lock, is_called);
                    --sleepers_;
                }
            }
            take(part);
        }
    }

    void wake_sleepers() {
        std::lock_guard<std::mutex> lock(mutex_);
        alarm_.notify_all();
    }

    std::vector<Offer> offers_;
    std::vector<std::thread> threads_;
    std::atomic<int> sleepers_{0};
    std::atomic<bool> closing_{false};
    std::mutex mutex_;
    std::condition_variable alarm_;
    const pid_t process_ = getpid();
};

// The widest vector registers that both the CPU and the operating system support.
inline int widest_vector_bytes() {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        const bool has_512 = __builtin_cpu_supports("avx512f") &&
                             __builtin_cpu_supports("avx512dq") &&
                             __builtin_cpu_supports("avx512vl");
        return has_512 ? 64 : 32;
    }
#endif
    return 16;
}

}  // namespace mmlr
