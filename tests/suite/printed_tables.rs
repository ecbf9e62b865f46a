//! What a fit's summary says of its model, and tables for print.

use bayeslm::data::Table;
use bayeslm::report::{SideBySide, Summary, Uncertainty, side_by_side};
use bayeslm::{Errors, Fit, Fitted, Likelihood, Regression};

use crate::margins::unbalanced;
use crate::support::*;

/// Levels that are markup in LaTeX, in HTML or in a spreadsheet.
pub const AWKWARD: [&str; 5] = ["!", "</td><script>", "=1+1", "\\end{x} & 5% $_#", "[a], \"b\""];

pub fn awkward_rows() -> Table {
    let levels = (0..40).map(|i| AWKWARD[i % 5].to_owned()).collect();
    let y = column(40, |i| (i * i).sin() + i % 5.0);
    table(&[("y", &y), ("=x", &column(40, f64::cos))]).with_labels("g", levels).unwrap()
}

fn fitted(model: Regression) -> Fit {
    model.fit(&unbalanced()).unwrap()
}

fn summary_of(model: Regression) -> Summary {
    fitted(model).summary(0.95).unwrap()
}

/// The words of the line that starts with this text.
#[track_caller]
fn line_of(table: &impl ToString, start: &str) -> Vec<String> {
    let text = table.to_string();
    let line = text.lines().find_map(|line| line.strip_prefix(start)).expect(&text);
    line.split_whitespace().map(String::from).collect()
}

/// The line of `five_rows`: 0.6 + 0.8x, with a slope whose sd is 0.6.
fn five() -> Fit {
    let rows = table(&[("y", &[1.0, 3.0, 2.0, 5.0, 4.0]), ("x", &[1.0, 2.0, 3.0, 4.0, 5.0])]);
    regression("y ~ x").fit(&rows).unwrap()
}

#[test]
fn a_summary_says_what_was_fitted() {
    let formula = "y ~ x + factor(year) * t | firm + year";
    let summary = summary_of(regression(formula).precision_weights("w").errors(by("firm")));
    let text = summary.to_string();
    assert!(text.starts_with(formula));
    for part in [
        "with 16 of firm and 5 of year absorbed",
        "year[1], year[2], year[3] and year[4] left out as redundant",
        "Weights: w (precision)",
        "Errors: clustered by firm (16 clusters), CR2",
        "Prior: flat",
    ] {
        assert!(text.contains(part), "{text}");
    }
    // The sd of a t is its scale times √(ν/(ν − 2)).
    let slope = &summary.coefficients[0];
    let sandwich = slope.sandwich.unwrap();
    let nu = sandwich.degrees_of_freedom;
    close(sandwich.standard_error * (nu / (nu - 2.0)).sqrt(), slope.sd, 1e-12);
    assert!(line_of(&text, "x ").contains(&format!("{nu:.1}")));
}

/// y's sd is √2.5, and so is x's.
#[test]
fn a_summary_has_the_scales_that_its_priors_used() {
    let rows = table(&[("y", &[10.0, 30.0, 20.0, 50.0, 40.0]), ("x", &[1.0, 2.0, 3.0, 4.0, 5.0])]);
    let summary =
        regression("y ~ x").weakly_informative().fit(&rows).unwrap().summary(0.9).unwrap();
    assert_eq!(summary.coefficients[1].prior().unwrap(), "normal(0, 25)");
    assert!(summary.to_string().contains("normal(0, 25)"));
}

#[test]
fn a_summary_drops_what_misleads_and_explains_an_infinite_interval() {
    let mixed = summary_of(regression("y ~ x + (1 | firm)"));
    assert!(!line_of(&mixed, "sd(intercept | firm)").contains(&"1.000".to_owned()));
    let known = summary_of(regression("y ~ x").likelihood(Likelihood::known_sd(0.5).unwrap()));
    let text = known.to_string();
    assert!(!text.contains("\nsigma") && text.contains("sigma known to be 0.5"), "{text}");

    let one_treated = summary_of(regression("y ~ x + I(firm == 1)").errors(by("firm")));
    let text = one_treated.to_string();
    assert!(
        text.contains("infinite for I(firm == 1)") && text.contains("one row, cluster"),
        "{text}"
    );
}

#[test]
fn a_summary_is_kept_dropped_renamed_and_rounded() {
    let names =
        |summary: Summary| Vec::from_iter(summary.coefficients.into_iter().map(|own| own.name));
    let summary = summary_of(regression("y ~ g + x"));
    assert_eq!(names(summary.clone().keep(&["x", "g"]).unwrap()), ["x", "g[b]", "g[c]"]);
    assert_eq!(names(summary.clone().drop(&["g[b]", "intercept"]).unwrap()), ["g[c]", "x"]);
    assert!(message(summary.clone().keep(&["xx"])).contains("xx"));
    assert!(message(summary.rename("x", "g[b]")).contains("g[b]"));

    let rounded = five().summary(0.95).unwrap().rename("x", "Years").unwrap().round(2);
    assert_eq!(line_of(&rounded.clone().show(Uncertainty::Sds), "Years"), ["0.80", "0.60"]);
    assert_eq!(
        line_of(&rounded.show(Uncertainty::Intervals), "Years"),
        ["0.80", "[-0.30,", "1.90]"]
    );
}

#[test]
fn each_model_has_its_own_notes() {
    let plain = fitted(regression("y ~ x"));
    let within = fitted(regression("y ~ x | firm").precision_weights("w").errors(Errors::robust()));
    let mixed = fitted(regression("y ~ x + (1 | firm)").ridge());
    let fits: [(&str, &dyn Fitted); 3] = [("a", &plain), ("b", &within), ("c", &mixed)];
    let markdown = side_by_side(&fits, 0.9).unwrap().to_markdown();
    let cells = |name: &str| {
        let line = markdown.lines().find(|line| line.starts_with(&format!("| {name} "))).unwrap();
        Vec::from_iter(line.split('|').skip(2).take(3).map(str::trim))
    };
    assert_eq!(cells("firm effects"), ["", "16 absorbed", "16 varying"]);
    assert_eq!(cells("weights"), ["", "w (precision)", ""]);
    assert_eq!(cells("errors")[..2], ["independent and normal", "robust, HC2"]);
    assert_eq!(cells("prior"), ["flat", "flat", "ridge"]);
}

fn five_alone() -> SideBySide {
    let table = side_by_side(&[("Wage", &five())], 0.95).unwrap();
    table.keep(&["x"]).unwrap().drop(&["outcome", "errors", "prior", "R²"]).unwrap().round(2)
}

#[test]
fn a_table_is_booktabs() {
    let expected = r"\begin{tabular}{lr}
\toprule
 & Wage \\
\midrule
x & $0.80$ \\
 & ($0.60$) \\
\midrule
rows & $5$ \\
\bottomrule
\end{tabular}";
    let found = five_alone().show(Uncertainty::Sds).to_latex();
    assert!(found.starts_with(expected), "{found}");
}

fn awkward_table() -> SideBySide {
    let fit = regression("y ~ g + `=x`").fit(&awkward_rows()).unwrap();
    let table = side_by_side(&[("@<b>&", &fit)], 0.9).unwrap();
    table.rename("g[=1+1]", "=1+1").unwrap().rename("intercept", "[1]").unwrap()
}

#[test]
fn text_stays_text_in_latex() {
    let latex = awkward_table().to_latex();
    assert!(latex.contains(r"g[\textbackslash{}end\{x\} \& 5\% \$\_\#] & "), "{latex}");
    assert!(latex.contains("\n{[}1] & ") && latex.contains(r"@\textless{}b\textgreater{}\& \\"));
    for row in latex.lines().filter(|line| line.ends_with(r"\\")) {
        assert_eq!(row.replace(r"\&", "").matches('&').count(), 1, "{row}");
    }
}

#[test]
fn text_stays_text_in_html() {
    let fit = regression("y ~ g").fit(&awkward_rows()).unwrap();
    for html in [awkward_table().to_html(), fit.summary(0.9).unwrap().to_html()] {
        assert!(html.contains("g[&lt;/td&gt;&lt;script&gt;]") && !html.contains("<script"));
        assert_eq!(html.matches("<td").count(), html.matches("</td>").count());
    }
}

#[cfg(feature = "csv")]
#[test]
fn text_stays_text_in_csv_and_numbers_keep_their_digits() {
    let records = |text: String| -> Vec<Vec<String>> {
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
        let cells = |record: csv::StringRecord| record.iter().map(String::from).collect();
        reader.into_records().map(|record| cells(record.unwrap())).collect()
    };
    let cells = records(awkward_table().to_csv()).concat();
    for expected in ["'=1+1", "'@<b>&", "g[[a], \"b\"]"] {
        assert!(cells.iter().any(|cell| cell == expected), "{cells:?}");
    }
    let runs =
        |cell: &&String| cell.starts_with(['=', '@', '+', '-']) && cell.parse::<f64>().is_err();
    assert_eq!(cells.iter().find(runs), None);

    let summary = five().summary(0.95).unwrap();
    let slope = &records(summary.to_csv())[2];
    assert_eq!(slope[0], "x");
    assert_eq!(slope[1].parse(), Ok(summary.coefficients[1].mean));
}
