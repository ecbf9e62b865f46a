//! The tutorial's code is in pieces, so it is held to the example that runs it whole.

#[test]
fn each_line_of_the_tutorial_is_in_its_example() {
    let example = include_str!("../../examples/wages.rs");
    let mut example_lines = example.lines().map(str::trim);
    let mut checked = 0;
    for piece in include_str!("../../docs/tutorial.md").split("```rust").skip(1) {
        let (code, _) = piece.split_once("```").unwrap();
        for line in code.lines().map(str::trim).filter(|line| !line.is_empty()) {
            assert!(example_lines.any(|own| own == line), "missing or out of order: {line}");
            checked += 1;
        }
    }
    assert!(checked > 30);
}
