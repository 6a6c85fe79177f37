//! Prints Markdown tables, a row at a time, since a row can take many seconds to measure.

/// Begins a table. `columns` are its headings, with ` | ` between them.
pub fn begin(title: &str, columns: &str) {
    println!("\n{title}\n\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

pub fn row(name: &str, cells: &[String]) {
    println!("| {name} | {} |", cells.join(" | "));
}

/// Two or three digits, which is all that a shared machine can measure. NaN stands for what it could not.
pub fn figure(number: f64) -> String {
    if number.is_nan() {
        return "unknown".to_owned();
    }
    let decimals = match number {
        ..3.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{number:.decimals$}")
}
