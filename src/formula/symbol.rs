//! The operators that can be written in a formula. Each means one thing among terms, and another in
//! arithmetic.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Symbol {
    Tilde,
    DoubleBar,
    Bar,
    Ampersand,
    Not,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Less,
    Greater,
    Plus,
    Minus,
    Star,
    Slash,
    In,
    Colon,
}

impl Symbol {
    pub fn text(self) -> &'static str {
        match self {
            Self::Tilde => "~",
            Self::DoubleBar => "||",
            Self::Bar => "|",
            Self::Ampersand => "&",
            Self::Not => "!",
            Self::LessOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::Greater => ">",
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Star => "*",
            Self::Slash => "/",
            Self::In => "%in%",
            Self::Colon => ":",
        }
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
