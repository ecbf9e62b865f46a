//! The summary as data, text and Markdown.

use bayeslm::ndarray::array;
use bayeslm::{Likelihood, Prior};

use crate::support::*;

/// By hand: the standard errors are √1.32 and √0.12, times √3 for the sd of a t(3), whose 97.5%
/// point is 3.1824. σ² is 3.6/χ²(3), whose quantiles are 0.2158, 2.366 and 9.348.
#[test]
fn the_table_is_aligned() {
    let prior = Prior::named(["intercept", "教育"]).unwrap();
    let summary = fit(prior, Likelihood::unknown_variance(), &five_rows()).summary(0.95).unwrap();
    let expected =
        "             mean      sd  median      95% credible  P(>0)     OLS    95% confidence
intercept  0.6000   1.990  0.6000   [-3.056, 4.256]  0.681  0.6000   [-3.056, 4.256]
教育       0.8000  0.6000  0.8000  [-0.3024, 1.902]  0.948  0.8000  [-0.3024, 1.902]
sigma       1.514   1.144   1.234   [0.6206, 4.084]          1.095   [0.6206, 4.084]
5 rows, R² 0.640
Errors: independent and normal
Prior: flat; sigma flat on its log";
    assert_eq!(summary.to_string(), expected);
}

#[test]
fn names_stay_text() {
    let prior = standard_prior(2).with_names(["a|b *é* <i>", "log_wage\n_"]).unwrap();
    let summary = fit(prior, unit_noise(), &five_rows()).summary(0.9).unwrap();
    let text = summary.to_string();
    let markdown = summary.to_markdown();
    assert!(text.contains("a|b *é* <i>") && text.lines().nth(2).unwrap().starts_with("log_wage"));
    assert!(markdown.contains(r"| a\|b \*é\* \<i\> |") && markdown.contains(r"| log_wage\\n\_ "));
    let cells: Vec<usize> =
        markdown.lines().take(4).map(|line| line.replace(r"\|", "").matches('|').count()).collect();
    assert_eq!(cells, [10; 4]);
    assert!(text.contains("90% credible") && text.contains("log evidence"));
}

#[test]
fn numbers_are_legible_at_any_size() {
    for (scale, offset, slope, intercept) in [
        (1e-12, 0.0, "8.000e-13", "6.000e-13"),
        (1e12, 0.0, "8.000e11", "6.000e11"),
        (1.0, 1e9, "0.8000", "1000000000.6"),
    ] {
        let data = Data { x: five_rows().x, y: five_rows().y * scale + offset };
        let text =
            fit(flat(2), Likelihood::unknown_variance(), &data).summary(0.95).unwrap().to_string();
        let means: Vec<&str> =
            text.lines().skip(1).map(|line| line.split_whitespace().nth(1).unwrap()).collect();
        assert_eq!(means[..2], [intercept, slope]);
    }
}

#[test]
fn least_squares_is_left_out_where_it_does_not_exist() {
    let summary =
        fit(standard_prior(2), unit_noise(), &Data { x: array![[1.0, 1.0]], y: array![2.0] })
            .summary(0.95)
            .unwrap();
    assert!(summary.coefficients[0].ols.is_none() && !summary.to_string().contains("OLS"));
    close(summary.log_evidence.unwrap(), ln_normal_density(&array![2.0], &array![[3.0]]), 1e-14);
}
