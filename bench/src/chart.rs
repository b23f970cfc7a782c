//! The headline rows as pairs of bars, in SVG.

use std::fmt::Write;

/// Two medians, each with its text.
pub(crate) struct Pair {
    pub(crate) work: &'static str,
    pub(crate) peer: &'static str,
    pub(crate) figures: [(f64, String); 2],
}

const WIDTH: usize = 720;
const ROW: usize = 68;
const BAR_START: usize = 170;
const LONGEST_BAR: f64 = 460.0;

/// Each pair has a scale of its own, on which its longer bar is full.
pub(crate) fn draw(pairs: &[Pair]) -> String {
    let height = pairs.len() * ROW + 36;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>toolcell against its peers</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
"##
    );
    for (top, Pair { work, peer, figures }) in (24..).step_by(ROW).zip(pairs) {
        let longest = figures[0].0.max(figures[1].0);
        _ = writeln!(svg, r#"<text x="16" y="{top}" font-weight="bold">{work}</text>"#);
        let sides = [("toolcell", "#0b6bcb", top + 7), (peer, "#9aa4af", top + 25)];
        for ((name, colour, y), (figure, text)) in sides.into_iter().zip(figures) {
            let (length, base) = ((figure / longest * LONGEST_BAR).max(1.0) as usize, y + 12);
            _ = writeln!(
                svg,
                r#"<text x="16" y="{base}">{name}</text><rect x="{BAR_START}" y="{y}" width="{length}" height="15" fill="{colour}"/><text x="{}" y="{base}">{text}</text>"#,
                BAR_START + length + 6
            );
        }
    }
    let caption =
        "Medians; shorter is better. Each call of toolcell's is a transaction in a fresh instance.";
    svg + &format!(
        "<text x=\"16\" y=\"{}\" fill=\"#59636e\">{caption}</text>\n</svg>\n",
        height - 14
    )
}
