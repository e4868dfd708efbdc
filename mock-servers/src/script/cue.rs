//! A mark in the text of a sampling request, by which a mock tells the scripted model how to answer it.

const HOLD: &str = "[hostcheck-hold ";
const REFUSE: &str = "[hostcheck-refuse]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cue<'a> {
    /// Answer only once this barrier is released.
    Hold(&'a str),
    /// Answer with an error.
    Refuse,
}

impl<'a> Cue<'a> {
    pub fn write(self) -> String {
        match self {
            Self::Hold(barrier) => format!("{HOLD}{barrier}]"),
            Self::Refuse => REFUSE.to_owned(),
        }
    }

    pub fn read(text: &'a str) -> Option<Self> {
        let barrier = text.split_once(HOLD).and_then(|(_, rest)| rest.split_once(']'));
        barrier.map(|(name, _)| Self::Hold(name)).or(text.contains(REFUSE).then_some(Self::Refuse))
    }
}
