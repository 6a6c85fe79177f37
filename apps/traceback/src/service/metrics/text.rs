//! Writes Prometheus's text format. Writing to a `String` cannot fail, so those results are ignored.

use std::fmt::Write;

use crate::families::{Family, Kind, Label};

pub fn render(families: &[Family]) -> String {
    let mut text = String::new();
    for family in families {
        let kind = match family.kind {
            Kind::Counter => "counter",
            Kind::Gauge => "gauge",
            Kind::Histogram => "histogram",
        };
        let _ = writeln!(text, "# HELP {0} {1}\n# TYPE {0} {kind}", family.name, family.help);
        family.for_each_line(|line| {
            text.push_str(line.name);
            for (place, label) in line.labels().enumerate() {
                text.push(if place == 0 { '{' } else { ',' });
                write_label(&mut text, label);
            }
            let _ = writeln!(text, "}} {}", line.value);
        });
    }
    text
}

/// `name="value"`, with the value escaped.
fn write_label(text: &mut String, Label { name, value }: &Label) {
    text.push_str(name);
    text.push_str("=\"");
    for character in value.chars() {
        match character {
            '\\' | '"' => text.extend(['\\', character]),
            '\n' => text.push_str("\\n"),
            _ => text.push(character),
        }
    }
    text.push('"');
}
