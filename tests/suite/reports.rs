//! A fit on one page.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::{Errors, Regression};

use crate::margins::unbalanced;
use crate::printed_tables::awkward_rows;
use crate::support::*;

const LIMIT: usize = 2_000_000;

/// The page, once it is seen to be whole and to need nothing else.
#[track_caller]
fn page_of(model: Regression, rows: &Table) -> String {
    let html = model.fit(rows).unwrap().report(rows).unwrap().to_html();
    for heading in ["The model", "Estimates", "Prior and posterior", "Checks", "Diagnostics"] {
        assert!(html.contains(&format!("<h2>{heading}</h2>")), "{heading}");
    }
    for stray in ["<script", "href=", "src=", "url(", "@import", "NaN", "could not be"] {
        assert!(!html.contains(stray), "{stray}");
    }
    assert!(html.ends_with("</html>\n") && html.len() < LIMIT, "{}", html.len());
    html
}

#[test]
fn every_kind_of_fit_has_a_report() {
    let sampler = Sampler::seeded(1).chains(2).warm_up(30).draws(100);
    let plain = || regression("y ~ g + x");
    for (model, says) in [
        (plain(), "The posterior is exact"),
        (plain().weakly_informative(), "x, whose prior is normal(0, "),
        (plain().model_average(), "P(in)"),
        (plain().errors(Errors::student_t()).sampler(&sampler), "2 chains of 100 draws"),
        (plain().errors(Errors::normal().with_spread("~ z").unwrap()), "Mean y by g"),
        (regression("y ~ g + x | firm").errors(by("firm")), "the 16 levels of firm are absorbed"),
        (regression("y ~ g + x + (1 | firm)"), "intercept by firm"),
        (regression("y ~ g + s(x)"), "sd(s(x)), whose prior is half-Cauchy"),
    ] {
        let html = page_of(model, &unbalanced());
        assert!(html.contains(says), "{says}");
        assert!(html.contains("Mean y by g") && html.contains("Mean y by x"), "{says}");
    }
    page_of(regression("y ~ 1"), &unbalanced());
}

#[test]
fn a_report_has_the_advice_of_the_checks() {
    let x = column(300, |i| (i * i).sin().exp());
    let y = normals(&mut rng(1), 300) * bayeslm::ndarray::aview1(&x);
    let rows = table(&[("y", &y.to_vec()), ("x", &x)]);
    assert!(page_of(regression("y ~ x"), &rows).contains("Use Errors::robust()."));
    let mended = page_of(regression("y ~ x").errors(Errors::robust()), &rows);
    assert!(mended.contains("Errors::robust(), allow for this."));
}

#[test]
fn text_stays_text() {
    let html = page_of(regression("y ~ g * I(`=x` < 0)"), &awkward_rows());
    assert!(html.contains("&lt;/td&gt;&lt;script&gt;") && !html.contains("` < 0"));
}

#[test]
fn a_report_is_of_the_fitted_rows_and_is_saved() {
    let fit = regression("y ~ g").fit(&unbalanced()).unwrap();
    let others = with_letters(table(&[("y", &[1.0, 2.0])]), "g", "ab");
    assert!(message(fit.report(&others)).contains("fitted"));

    let folder = tempfile::tempdir().unwrap();
    let report = fit.report(&unbalanced()).unwrap();
    report.save(folder.path().join("fit.html")).unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("fit.html")).unwrap(), report.to_html());
    assert!(message(report.save(folder.path().join("no/fit.html"))).contains("fit.html"));
}

#[test]
#[ignore = "200,000 rows, and 1,000 variables"]
fn a_large_fit_has_a_small_page() {
    for (rows, variables) in [(200_000, 3), (1100, 1000)] {
        let mut rng = rng(1);
        let names: Vec<String> = (0..variables).map(|j| format!("x{j}")).collect();
        let mut table = Table::new();
        for name in names.iter().map(String::as_str).chain(["y"]) {
            table = table.with_numbers(name, normals(&mut rng, rows).to_vec()).unwrap();
        }
        let html = page_of(regression("y ~ ."), &table);
        assert!(html.contains(&format!(">x{}<", variables - 1)));
    }
}
