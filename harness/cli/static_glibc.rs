//! What the release archive's binary needs because glibc is linked into it.

use std::ffi::{c_char, c_int, c_void};

#[expect(unsafe_code, reason = "glibc's own functions have no safe wrapper")]
pub fn prepare() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        fn posix_spawn_file_actions_addchdir_np(actions: *mut c_void, path: *const c_char) -> c_int;
    }
    // The standard library refers to it weakly, and without it forks, which costs as much as the parent is large.
    std::hint::black_box(posix_spawn_file_actions_addchdir_np as *const ());
    // Any other name service is a plug-in of the machine's glibc, which can crash this one.
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings, and no other thread runs yet.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
