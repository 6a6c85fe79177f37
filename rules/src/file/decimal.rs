//! Exact decimal numbers: a double cannot hold every 64-bit threshold.

/// `mantissa` times ten to the `exponent`, with no trailing zero in the mantissa.
#[derive(Clone, Copy, Debug)]
pub(super) struct Decimal {
    mantissa: u128,
    exponent: i32,
}

/// Why a text is not the number that was wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NotANumber {
    Malformed,
    Negative,
    Fractional,
    TooLarge,
}

impl NotANumber {
    pub fn fix(self) -> &'static str {
        match self {
            Self::Malformed => "is not a number; write plain digits, such as 1048576",
            Self::Negative => "is negative; use a number from 0 up",
            Self::Fractional => "has a fraction; use a whole number",
            Self::TooLarge => "is too large; the most is 18446744073709551615",
        }
    }
}

impl Decimal {
    pub fn parse(text: &str) -> Result<Self, NotANumber> {
        let text = text.trim().to_ascii_lowercase();
        let negative = text.starts_with('-');
        let text = text.strip_prefix(['-', '+']).unwrap_or(&text);
        let (digits, radix, exponent) = match text.strip_prefix("0x") {
            Some(hex) => (hex.to_owned(), 16, 0),
            None => {
                let (number, exponent) = text.split_once('e').unwrap_or((text, "0"));
                let exponent: i16 = exponent.parse().map_err(|_| NotANumber::Malformed)?;
                let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
                (format!("{whole}{fraction}"), 10, i32::from(exponent) - fraction.len() as i32)
            }
        };
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(NotANumber::Malformed);
        }
        let mut mantissa = u128::from_str_radix(&digits, radix).map_err(|_| NotANumber::TooLarge)?;
        if negative && mantissa > 0 {
            return Err(NotANumber::Negative);
        }
        let mut exponent = if mantissa == 0 { 0 } else { exponent };
        while mantissa > 0 && mantissa % 10 == 0 {
            (mantissa, exponent) = (mantissa / 10, exponent + 1);
        }
        Ok(Self { mantissa, exponent })
    }

    /// This number times ten to the `places`.
    pub fn shifted(self, places: i32) -> Self {
        Self { exponent: if self.mantissa == 0 { 0 } else { self.exponent + places }, ..self }
    }

    pub fn whole(self) -> Result<u64, NotANumber> {
        if self.exponent < 0 { Err(NotANumber::Fractional) } else { self.times(1, 1, false) }
    }

    /// As a numerator over a power of ten.
    pub fn fraction(self) -> Result<(u64, u64), NotANumber> {
        let places = (-self.exponent).max(0);
        let scale = 10u64.checked_pow(places.unsigned_abs()).ok_or(NotANumber::TooLarge)?;
        Ok((self.shifted(places).whole()?, scale))
    }

    /// This number times `numerator / denominator`, rounded down or up.
    pub fn times(self, numerator: u128, denominator: u128, round_up: bool) -> Result<u64, NotANumber> {
        let exact = || {
            let power = |exponent: i32| 10u128.checked_pow(exponent.max(0).unsigned_abs());
            let top = self.mantissa.checked_mul(numerator)?.checked_mul(power(self.exponent)?)?;
            let bottom = denominator.checked_mul(power(-self.exponent)?)?;
            u64::try_from(if round_up { top.div_ceil(bottom) } else { top / bottom }).ok()
        };
        exact().ok_or(NotANumber::TooLarge)
    }
}
