//! Charts as SVG. They hold numbers alone; the page gives the names, where they are escaped.

use anyhow::Result;
use plotters::prelude::*;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(super) const COLOURS: [(u8, u8, u8); 7] = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (130, 130, 130),
];
const INK: RGBColor = RGBColor(128, 128, 128);

/// Each series has the number of its colour, and its points. Those are joined if `has_lines`.
pub(super) fn chart(series: &[(usize, Vec<(f32, f32)>)], has_lines: bool) -> Result<String> {
    let span = |of: fn(&(f32, f32)) -> f32| {
        let values = || series.iter().flat_map(|(_, points)| points).map(of);
        let (low, high) =
            (values().reduce(f32::min).unwrap_or(0.0), values().reduce(f32::max).unwrap_or(1.0));
        let margin = 0.05 * (high - low).max(0.02);
        low - margin..high + margin
    };
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (420, 280)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .x_label_area_size(24)
            .y_label_area_size(44)
            .build_cartesian_2d(span(|it| it.0), span(|it| it.1))?;
        let label = |value: &f32| format!("{}", (value * 1000.0).round() / 1000.0 + 0.0);
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(INK.mix(0.2)).axis_style(INK).label_style((
            "sans-serif",
            14,
            &INK,
        ));
        mesh.x_labels(6).y_labels(6).x_label_formatter(&label).y_label_formatter(&label).draw()?;
        for (colour, points) in series {
            let (red, green, blue) = COLOURS[colour % COLOURS.len()];
            let colour = RGBColor(red, green, blue);
            if has_lines {
                chart.draw_series(LineSeries::new(points.iter().copied(), colour.stroke_width(2)))?;
            } else {
                chart.draw_series(
                    points.iter().map(|&point| Circle::new(point, 4, colour.mix(0.8).filled())),
                )?;
            }
        }
        area.present()?;
    }
    Ok(svg)
}
