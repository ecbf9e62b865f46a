//! A table as LaTeX, with the rules of booktabs.

use super::grid::{Cell, Grid};
use super::text::printable;

/// pdfLaTeX has no Greek in its text fonts.
const GREEK: [(char, &str); 34] = [
    ('α', "alpha"),
    ('β', "beta"),
    ('γ', "gamma"),
    ('δ', "delta"),
    ('ε', "varepsilon"),
    ('ζ', "zeta"),
    ('η', "eta"),
    ('θ', "theta"),
    ('ι', "iota"),
    ('κ', "kappa"),
    ('λ', "lambda"),
    ('μ', "mu"),
    ('ν', "nu"),
    ('ξ', "xi"),
    ('π', "pi"),
    ('ρ', "rho"),
    ('σ', "sigma"),
    ('τ', "tau"),
    ('υ', "upsilon"),
    ('φ', "phi"),
    ('χ', "chi"),
    ('ψ', "psi"),
    ('ω', "omega"),
    ('Γ', "Gamma"),
    ('Δ', "Delta"),
    ('Θ', "Theta"),
    ('Λ', "Lambda"),
    ('Ξ', "Xi"),
    ('Π', "Pi"),
    ('Σ', "Sigma"),
    ('Υ', "Upsilon"),
    ('Φ', "Phi"),
    ('Ψ', "Psi"),
    ('Ω', "Omega"),
];

impl Grid {
    pub fn to_latex(&self) -> String {
        let alignments: String =
            self.headings.iter().map(|heading| if heading.is_left { 'l' } else { 'r' }).collect();
        let headings: Vec<Cell> =
            self.headings.iter().map(|heading| Cell::text(&heading.text)).collect();
        let mut lines = Vec::from_iter(
            self.title.as_deref().map(|title| format!("{}\\par\\smallskip", escaped(title))),
        );
        lines.push(format!("\\begin{{tabular}}{{{alignments}}}"));
        lines.push("\\toprule".to_owned());
        lines.push(row(&headings));
        for section in self.clone().wrapped().sections.iter().filter(|section| !section.is_empty())
        {
            lines.push("\\midrule".to_owned());
            lines.extend(section.iter().map(|cells| row(cells)));
        }
        lines.push("\\bottomrule".to_owned());
        lines.push("\\end{tabular}".to_owned());

        lines.push("\\par\\smallskip{\\footnotesize".to_owned());
        lines.extend(self.notes.iter().map(|note| format!("{}\\par", escaped(note))));
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("\\textbf{{Warning.}} {}\\par", escaped(warning))),
        );
        lines.push("}\n".to_owned());
        lines.join("\n")
    }
}

fn row(cells: &[Cell]) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| cell.written(escaped, number)).collect();
    format!("{} \\\\", cells.join(" & "))
}

/// With a true minus sign, and a power of ten for an exponent.
fn number(text: &str) -> String {
    let text = text.replace("inf", "\\infty");
    match text.split_once('e') {
        Some((digits, exponent)) => format!("${digits}{{\\times}}10^{{{exponent}}}$"),
        None => format!("${text}$"),
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped += &format!("\\{character}"),
            '\\' => escaped += "\\textbackslash{}",
            '~' => escaped += "$\\sim$",
            '^' => escaped += "\\textasciicircum{}",
            '<' => escaped += "\\textless{}",
            '>' => escaped += "\\textgreater{}",
            '|' => escaped += "\\textbar{}",
            '"' => escaped += "\\texttt{\\char34}",
            '`' => escaped += "\\textasciigrave{}",
            '²' => escaped += "$^2$",
            '≤' => escaped += "$\\leq$",
            '≥' => escaped += "$\\geq$",
            '−' => escaped += "$-$",
            // The end of the row before would take these for its own arguments.
            '[' | '*' if escaped.trim().is_empty() => escaped += &format!("{{{character}}}"),
            // Two of these would be joined into a dash or a quotation mark.
            '-' | '\'' | ',' if escaped.ends_with(character) => {
                escaped += &format!("{{}}{character}")
            }
            _ => match GREEK.iter().find(|&&(letter, _)| letter == character) {
                Some((_, name)) => escaped += &format!("$\\{name}$"),
                None => escaped.push(character),
            },
        }
    }
    escaped
}
