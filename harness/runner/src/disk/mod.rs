//! Bounded reads, all-or-nothing writes, and the guard against writing over the wrong file.

mod guard;
mod place;
mod read;
mod write;

pub use self::guard::{Output, check_apart, check_outputs};
pub use self::place::is_stream;
pub(crate) use self::read::{
    MIB, as_saved_on_unix, files_below, not_a_regular_file, open_regular, read_as_saved, read_regular, read_text,
};
pub use self::write::write_atomically;
pub(crate) use self::write::{draft_beside, write_buffered};
