//! Reads a formula's text into a tree, with R's operators and their precedence.

use super::symbol::Symbol;
use super::syntax::{Argument, Expr, Fault, Form, MAX_DEPTH};

/// The longest formula, in bytes.
const MAX_LENGTH: usize = 100_000;

/// Operators that chain, from the loosest to the tightest. One that starts another comes after it.
const LEVELS: [&[Symbol]; 8] = [
    &[Symbol::Tilde],
    &[Symbol::DoubleBar, Symbol::Bar],
    &[Symbol::Ampersand],
    &[
        Symbol::LessOrEqual,
        Symbol::GreaterOrEqual,
        Symbol::Equal,
        Symbol::NotEqual,
        Symbol::Less,
        Symbol::Greater,
    ],
    &[Symbol::Plus, Symbol::Minus],
    &[Symbol::Star, Symbol::Slash],
    &[Symbol::In],
    &[Symbol::Colon],
];

/// Only a whole formula has a `~`, so brackets and arguments start at the second level.
const WHOLE_FORMULA: usize = 0;
const INSIDE: usize = 1;

/// `!` takes a whole comparison.
const COMPARISONS: usize = 3;

pub(super) fn parse(text: &str) -> Result<Expr, Fault> {
    parse_from(text, WHOLE_FORMULA)
}

pub(super) fn parse_condition(text: &str) -> Result<Expr, Fault> {
    parse_from(text, INSIDE)
}

fn parse_from(text: &str, level: usize) -> Result<Expr, Fault> {
    if text.len() > MAX_LENGTH {
        let reason =
            format!("the formula is {} bytes long, and the limit is {MAX_LENGTH}", text.len());
        return Err(Fault::new(0, reason));
    }
    let mut parser = Parser { text, at: 0, depth: 0 };
    let tree = parser.chain(level)?;
    match parser.rest().chars().next() {
        None => Ok(tree),
        Some(')') => parser.fault("this bracket was never opened"),
        Some('=') if level == INSIDE => parser.fault("expected == to compare"),
        Some('=') => parser.fault("expected ~ between the outcome and the terms, or == to compare"),
        Some(_) => {
            parser.fault("expected an operator, such as +; a name with spaces goes in `backticks`")
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

impl<'a> Parser<'a> {
    /// What is left, after any spaces.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    /// Where the next token starts.
    fn position(&mut self) -> usize {
        self.rest();
        self.at
    }

    fn fault<T>(&self, reason: &str) -> Result<T, Fault> {
        Err(Fault::new(self.at, reason))
    }

    /// Moves past this token, if it comes next.
    fn take(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        if is_next {
            self.at += token.len();
        }
        is_next
    }

    fn take_symbol(&mut self, symbols: &[Symbol]) -> Option<Symbol> {
        symbols.iter().copied().find(|symbol| self.take(symbol.text()))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if self.depth == MAX_DEPTH {
            return self.fault(&format!("this is nested deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let found = read(self)?;
        self.depth -= 1;
        Ok(found)
    }

    /// Operands that bind tighter than this level, joined by its operators.
    fn chain(&mut self, level: usize) -> Result<Expr, Fault> {
        let Some(symbols) = LEVELS.get(level) else { return self.signed() };
        let at = self.position();
        let prefix = match level {
            WHOLE_FORMULA if self.depth == 0 => self.take_symbol(&[Symbol::Tilde]),
            COMPARISONS => self.take_symbol(&[Symbol::Not]),
            _ => None,
        };
        if let Some(prefix) = prefix {
            let inner = self.nested(|parser| parser.chain(level.max(INSIDE)))?;
            return Ok(Expr { at, form: Form::Signed(prefix, Box::new(inner)) });
        }
        let first = self.chain(level + 1)?;
        let mut rest = Vec::new();
        while let Some(symbol) = self.take_symbol(symbols) {
            rest.push((symbol, self.chain(level + 1)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Expr { at, form: Form::Chain(Box::new(first), rest) })
    }

    /// An atom with any sign and power.
    fn signed(&mut self) -> Result<Expr, Fault> {
        let at = self.position();
        if let Some(sign) = self.take_symbol(&[Symbol::Minus, Symbol::Plus]) {
            let inner = self.nested(Self::signed)?;
            return Ok(Expr { at, form: Form::Signed(sign, Box::new(inner)) });
        }
        let atom = Expr { at, form: self.atom()? };
        let base = self.with_slopes(atom)?;
        if !self.take("^") && !self.take("**") {
            return Ok(base);
        }
        let exponent = self.nested(Self::signed)?;
        Ok(Expr { at, form: Form::Power(Box::new(base), Box::new(exponent)) })
    }

    /// An atom with any square brackets after it.
    fn with_slopes(&mut self, groups: Expr) -> Result<Expr, Fault> {
        let opened = self.position();
        if !self.take("[") {
            return Ok(groups);
        }
        let has_intercept = !self.take("[");
        let mut slopes = Vec::new();
        while slopes.is_empty() || self.take(",") {
            slopes.push(self.nested(|parser| parser.chain(INSIDE))?);
        }
        if !self.take(if has_intercept { "]" } else { "]]" }) {
            return Err(Fault::new(opened, "this bracket is never closed"));
        }
        let at = groups.at;
        Ok(Expr { at, form: Form::Slopes { groups: Box::new(groups), slopes, has_intercept } })
    }

    fn atom(&mut self) -> Result<Form, Fault> {
        let start = self.position();
        if self.take("(") {
            let inner = self.nested(|parser| parser.chain(INSIDE))?;
            self.close(start)?;
            return Ok(Form::Brackets(Box::new(inner)));
        }
        let rest = self.rest();
        match rest.chars().next() {
            Some('`') => self.quoted('`').map(Form::Name),
            Some(quote @ ('"' | '\'')) => self.quoted(quote).map(Form::Text),
            _ if starts_with_number(rest) => self.number().map(Form::Number),
            _ => self.name_or_call(),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<String, Fault> {
        let Some((inside, _)) = self.rest()[1..].split_once(quote) else {
            return self.fault(&format!("this {quote} is never closed"));
        };
        self.at += inside.len() + 2;
        Ok(inside.to_owned())
    }

    fn number(&mut self) -> Result<f64, Fault> {
        let rest = self.rest();
        let mut length = first_word(rest).len();
        let has_signed_exponent =
            rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['-', '+']);
        if has_signed_exponent {
            length += 1 + first_word(&rest[length + 1..]).len();
        }
        let Some(number) = rest[..length].parse().ok().filter(|number: &f64| number.is_finite())
        else {
            return self.fault(
                "this is not a number; a name that starts with a digit goes in `backticks`",
            );
        };
        self.at += length;
        Ok(number)
    }

    fn name_or_call(&mut self) -> Result<Form, Fault> {
        let word = first_word(self.rest());
        self.at += word.len();
        match word {
            "" => self.fault("expected a variable, a number or a bracket"),
            "." => Ok(Form::Dot),
            _ if self.take("(") => {
                let opened = self.at - 1;
                let arguments = self.nested(Self::arguments)?;
                self.close(opened)?;
                Ok(Form::Call(word.to_owned(), arguments))
            }
            _ => Ok(Form::Name(word.to_owned())),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Argument>, Fault> {
        let mut arguments = Vec::new();
        while arguments.is_empty() || self.take(",") {
            let first = self.chain(INSIDE)?;
            arguments.push(match first.form {
                Form::Name(name) if self.take("=") => {
                    Argument { name: Some(name), value: self.chain(INSIDE)? }
                }
                _ => Argument { name: None, value: first },
            });
        }
        Ok(arguments)
    }

    fn close(&mut self, opened: usize) -> Result<(), Fault> {
        if self.take(")") {
            Ok(())
        } else if self.rest().is_empty() {
            Err(Fault::new(opened, "this bracket is never closed"))
        } else {
            self.fault("expected an operator or a closing bracket")
        }
    }
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !is_in_name(c)).unwrap_or(text.len())]
}

fn starts_with_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}
