//! The report as one HTML file, with no script and nothing to fetch.

use std::collections::BTreeSet;

use anyhow::Result;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::charts::{COLOURS, chart};
use super::{Played, Report, Results, front};

/// The preferences whose transcripts are shown.
const SHOWN_PREFERENCES: usize = 3;

pub(super) fn render(results: &Results, played: &Played) -> Result<String> {
    let setup = &results.setup;
    let names: Vec<&String> = setup.objectives.keys().collect();
    let mut fronts = Vec::new();
    for (x, y) in
        (0..names.len()).flat_map(|y| (0..y).map(move |x| (x, y))).filter(|_| !results.fronts.is_empty())
    {
        let series: Vec<_> = results
            .fronts
            .iter()
            .map(|it| it.points.iter().map(|point| (point[x], point[y])).collect())
            .enumerate()
            .collect();
        fronts.push(json!({ "caption": format!("{} (up) against {} (across)", names[y], names[x]), "svg": chart(&series, false)? }));
    }
    let curve = |(name, curve): (&String, &crate::padpp::Curve)| {
        Some((
            setup.policies.iter().position(|it| it == name)?,
            curve.iter().map(|&(step, it)| (step as f32, it)).collect(),
        ))
    };
    let curves: Vec<_> = setup.curves.iter().filter_map(curve).collect();
    let reports = results.reports.iter().enumerate().map(|(place, report)| section(place, report, played));
    let context = json!({
        "setup": setup,
        "colours": COLOURS.map(|(red, green, blue)| format!("#{red:02x}{green:02x}{blue:02x}")),
        "unjudged": results.unjudged,
        "aborted": results.aborted,
        "sweep": (!results.fronts.is_empty()).then(|| front::cells(&results.fronts)),
        "fronts": fronts,
        "learning": (!curves.is_empty()).then(|| chart(&curves, true)).transpose()?,
        "reports": reports.collect::<Result<Vec<_>>>()?,
    });
    // The name's ending turns escaping on.
    Ok(Environment::new().render_named_str("report.html", include_str!("report.html"), Serde(context))?)
}

fn section(preference: usize, report: &Report, played: &Played) -> Result<Value> {
    let setup = &played.setup;
    let by_turn: Vec<_> = report
        .rows
        .iter()
        .map(|row| (1..).map(|turn| turn as f32).zip(row.score_by_turn.iter().copied()).collect())
        .enumerate()
        .collect();
    let acts: BTreeSet<&String> = report.rows.iter().flat_map(|row| row.acts.keys()).collect();
    let usage = |act: &String| json!({ "act": act, "shares": report.rows.iter().map(|row| row.acts.get(act).copied().unwrap_or(0.0)).collect::<Vec<_>>() });
    let has_transcripts = preference.is_multiple_of(setup.preferences.len().div_ceil(SHOWN_PREFERENCES));
    let shown = (0..setup.trials).filter(|&trial| has_transcripts && setup.is_shown(trial));
    let side_by_side = |trial: usize| {
        (0..setup.policies.len()).map(|policy| &played.of(preference, policy)[trial]).collect::<Vec<_>>()
    };
    Ok(json!({
        "title": report.title(),
        "cells": report.cells(),
        "by_turn": chart(&by_turn, true)?,
        "acts": acts.into_iter().map(usage).collect::<Vec<_>>(),
        "trials": shown.map(side_by_side).collect::<Vec<_>>(),
    }))
}
