//! Keeping the runner's memory near what its running cases hold.

/// Left alone, glibc keeps eight heaps a core, and in each the room of the largest message that passed through it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "`mallopt` has no safe wrapper")]
pub fn stay_small() {
    const OWN_MAPPING_FROM_BYTES: i32 = 256 << 10;
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as i32);
    // SAFETY: the calls take no pointers, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING_FROM_BYTES);
        libc::mallopt(libc::M_ARENA_MAX, cores);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn stay_small() {}
