//! The public interface, tested as a program outside the crate sees it.

mod absorbed;
mod advice;
mod backtests;
mod bad_input;
mod calibration;
mod combinations;
mod combined_calibration;
mod combined_models;
mod constraints;
mod contrasts;
mod coverage;
mod default_scales;
mod design_matrices;
mod distributions;
mod effects;
mod expected;
mod fast_paths;
#[cfg(feature = "plot")]
mod figures;
#[cfg(feature = "csv")]
mod files;
#[cfg(feature = "plot")]
mod fit_figures;
mod fitted;
mod float_edges;
mod forecasts;
mod forks;
mod formulas;
mod front_door;
mod functions;
mod half_priors;
mod hypotheses;
mod instrument_coverage;
mod instruments;
mod interface;
mod invariance;
mod joint_tests;
mod judging;
mod known_noise;
mod lags;
mod large_multilevel;
mod laws;
mod learned_scales;
#[cfg(feature = "csv")]
mod long_files;
mod many_groups;
mod many_outcomes;
mod margins;
mod model_averages;
#[cfg(feature = "csv")]
mod multilevel;
mod new_observations;
mod one_reading;
mod other_samplers;
mod outcome_scale;
mod panels;
mod paths;
mod periods;
mod printed_tables;
mod priors;
mod redundant;
mod reference_data;
#[cfg(feature = "serde")]
mod released_fits;
mod repeated_calibration;
mod repeated_measures;
#[cfg(feature = "plot")]
mod reports;
mod sampled_errors;
mod samplers;
mod sampling_weights;
mod sandwich;
mod sandwich_coverage;
#[cfg(feature = "serde")]
mod saved_state;
#[cfg(feature = "csv")]
mod sources;
mod sparse_modes;
mod streams;
mod subset_search;
mod support;
mod surfaces;
mod table_backtests;
mod tables;
mod trees;
mod tutorial;
#[cfg(all(feature = "csv", feature = "parquet"))]
mod typed_sources;
mod unknown_noise;
