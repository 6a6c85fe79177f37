//! What an engine is started with: its rules, its outputs and its subscribers.

use std::ffi::{c_char, c_void};
use std::time::Duration;

use traceback_engine::{Builder, Config, Engine, Notice};

use crate::failure::{Failure, c_string, guard};
use crate::pointers::{null_argument, required, text};
use crate::status::{TRACEBACK_BAD_CONFIG, traceback_status};

/// Linux runs on no more CPUs than this, so a longer list is a wrong count, such as a negative one.
const MAX_CPUS: usize = 8192;

/// One call of a [`Builder`]'s method, kept for later. A builder serves for only one start, so the options
/// make a new one each time and repeat these calls on it.
type Setting = Box<dyn Fn(Builder) -> Builder>;

/// Rules and settings. They may be used for several starts, and freed once those have returned.
#[derive(Default)]
pub struct traceback_options {
    config: Option<Config>,
    settings: Vec<Setting>,
}

impl traceback_options {
    /// A builder with the rules, and with each setting in the order in which it was made.
    pub(crate) fn builder(&self) -> Result<Builder, Failure> {
        let Some(config) = self.config.clone() else {
            return Err(Failure::new(TRACEBACK_BAD_CONFIG, "the options have no rules file or rules text"));
        };
        let mut builder = Engine::builder(config);
        for setting in &self.settings {
            builder = setting(builder);
        }
        Ok(builder)
    }

    fn add(&mut self, setting: impl Fn(Builder) -> Builder + 'static) {
        self.settings.push(Box::new(setting));
    }
}

/// The whole of a call whose value needs no checking.
fn set(
    options: Option<&mut traceback_options>,
    setting: impl Fn(Builder) -> Builder + 'static,
) -> traceback_status {
    guard(|| {
        required(options, "options")?.add(setting);
        Ok(())
    })
}

/// The whole of a call that passes a path to `method`.
///
/// # Safety
/// `path` is null or a C string.
unsafe fn set_path(
    options: Option<&mut traceback_options>,
    path: *const c_char,
    method: fn(Builder, String) -> Builder,
) -> traceback_status {
    guard(|| {
        let options = required(options, "options")?;
        // SAFETY: the caller promises that `path` is null or a C string.
        let path = unsafe { text(path, "path") }?.to_owned();
        options.add(move |builder| method(builder, path.clone()));
        Ok(())
    })
}

/// New options, with no rules and no outputs.
///
/// Threads: any. One set of options is for one thread at a time, in all `traceback_options_` calls.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_new() -> Box<traceback_options> {
    Box::default()
}

/// Frees the options. Null does nothing.
///
/// Threads: any, when no other call is using them.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_free(options: Option<Box<traceback_options>>) {
    drop(options);
}

/// Takes the period, depth, counters and rules from a rules file.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_rules_file(
    options: Option<&mut traceback_options>,
    path: *const c_char,
) -> traceback_status {
    guard(|| {
        // SAFETY: by the header's rule, `path` is null or a C string.
        let path = unsafe { text(path, "path") }?;
        let config = Config::load(path)?;
        required(options, "options")?.config = Some(config);
        Ok(())
    })
}

/// Takes them from the text of a rules file.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_rules_text(
    options: Option<&mut traceback_options>,
    json: *const c_char,
) -> traceback_status {
    guard(|| {
        // SAFETY: by the header's rule, `json` is null or a C string.
        let json = unsafe { text(json, "json") }?;
        let config = Config::parse(json)?;
        required(options, "options")?.config = Some(config);
        Ok(())
    })
}

/// Writes the recording here. An earlier run's becomes NAME.1.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_recording(
    options: Option<&mut traceback_options>,
    path: *const c_char,
) -> traceback_status {
    // SAFETY: by the header's rule, `path` is null or a C string.
    unsafe { set_path(options, path, Builder::recording) }
}

/// Writes the text log here.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_text_log(
    options: Option<&mut traceback_options>,
    path: *const c_char,
) -> traceback_status {
    // SAFETY: by the header's rule, `path` is null or a C string.
    unsafe { set_path(options, path, Builder::text_log) }
}

/// Keeps the history and the input ring in this file, best on tmpfs, for `traceback recover`.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_black_box(
    options: Option<&mut traceback_options>,
    path: *const c_char,
) -> traceback_status {
    // SAFETY: by the header's rule, `path` is null or a C string.
    unsafe { set_path(options, path, Builder::black_box) }
}

/// Also records `device`, or all that match a pattern, with the counters and rules in the file at `rules_path`.
/// An event on any track captures them all. It may be called for several devices.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_add_device(
    options: Option<&mut traceback_options>,
    device: *const c_char,
    rules_path: *const c_char,
) -> traceback_status {
    guard(|| {
        let options = required(options, "options")?;
        // SAFETY: by the header's rule, each is null or a C string.
        let (device, path) = unsafe { (text(device, "device")?.to_owned(), text(rules_path, "rules_path")?) };
        let config = Config::load(path)?;
        options.add(move |builder| builder.add_device(&device, config.clone()));
        Ok(())
    })
}

/// Bounds the outputs' files together. The default is 1 GiB.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_max_disk(
    options: Option<&mut traceback_options>,
    bytes: u64,
) -> traceback_status {
    set(options, move |builder| builder.max_disk(bytes))
}

/// Bounds the bytes written to the outputs' files in any 24 hours, across restarts. A rule that has used
/// its share keeps its markers and loses its rows. By default there is no bound.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_max_write(
    options: Option<&mut traceback_options>,
    bytes: u64,
) -> traceback_status {
    set(options, move |builder| builder.max_write(bytes))
}

/// Keeps every sample of the last `ns` in memory, and older ones thinned, for `traceback_trigger_at`. That takes at
/// most `bytes`, or 384 MiB for each device if that is 0.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_keep(
    options: Option<&mut traceback_options>,
    ns: u64,
    bytes: u64,
) -> traceback_status {
    set(options, move |builder| {
        let builder = builder.keep(Duration::from_nanos(ns));
        if bytes > 0 { builder.keep_memory(bytes) } else { builder }
    })
}

/// How often new samples are judged. The default is 20 ms.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_poll_interval(
    options: Option<&mut traceback_options>,
    ns: u64,
) -> traceback_status {
    set(options, move |builder| builder.poll_interval(Duration::from_nanos(ns)))
}

/// Keeps every sample in the recording, event or not.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_record_all(
    options: Option<&mut traceback_options>,
    all: bool,
) -> traceback_status {
    set(options, move |builder| builder.record_all(all))
}

/// The CPUs for the engine's threads. By default they are the caller's; but if the caller is pinned to one,
/// they are all the others.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traceback_options_cpus(
    options: Option<&mut traceback_options>,
    cpus: *const usize,
    count: usize,
) -> traceback_status {
    guard(|| {
        let options = required(options, "options")?;
        if cpus.is_null() {
            return Err(null_argument("cpus"));
        }
        if count > MAX_CPUS {
            let message = format!("{count} CPUs are too many; the most is {MAX_CPUS}");
            return Err(Failure::new(TRACEBACK_BAD_CONFIG, message));
        }
        // SAFETY: `cpus` is not null, so by the header's rule it has `count` entries.
        let cpus = unsafe { std::slice::from_raw_parts(cpus, count) }.to_vec();
        options.add(move |builder| builder.cpus(cpus.clone()));
        Ok(())
    })
}

/// An event's begin or end. Its strings live until the subscriber returns. Later releases may add fields at the end.
#[repr(C)]
pub struct traceback_event {
    /// The rule's name, or "manual".
    pub rule: *const c_char,
    /// A manual trigger's reason; otherwise empty.
    pub reason: *const c_char,
    /// False for an end.
    pub begins: bool,
    /// The sample on which the rule flipped.
    pub sample: u64,
    /// That sample's time.
    pub timestamp_ns: u64,
    /// What tripped the rule; at an end, the event's peak.
    pub value: f64,
}

/// Must not unwind or `longjmp`, nor call `traceback_stop`.
pub type traceback_subscriber = Option<extern "C" fn(event: &traceback_event, context: *mut c_void)>;

/// Calls `subscriber` with each begin and end, on a thread of the engine's. A slow one only loses notices.
/// `context` must stay valid until `traceback_stop` has returned, and so has any call that it left stuck.
///
/// Threads: one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn traceback_options_subscribe(
    options: Option<&mut traceback_options>,
    subscriber: traceback_subscriber,
    context: *mut c_void,
) -> traceback_status {
    guard(|| {
        let options = required(options, "options")?;
        let function = required(subscriber, "subscriber")?;
        let callback = Callback { function, context_address: context.expose_provenance() };
        options.add(move |builder| builder.subscribe(move |notice| callback.deliver(notice)));
        Ok(())
    })
}

/// A C subscriber, and the context that it is called with.
#[derive(Clone, Copy)]
struct Callback {
    function: extern "C" fn(event: &traceback_event, context: *mut c_void),
    /// The context is kept as an address, because Rust will not send a pointer to the engine's thread.
    context_address: usize,
}

impl Callback {
    /// Passes on an event's begin or end. C hears no other notice.
    fn deliver(&self, notice: &Notice) {
        let (Notice::Begin(event) | Notice::End(event)) = notice else { return };
        // These two strings must outlive the call, which is given pointers into them.
        let rule = c_string(event.rule());
        let reason = c_string(event.reason().unwrap_or(""));
        let event = traceback_event {
            rule: rule.as_ptr(),
            reason: reason.as_ptr(),
            begins: matches!(notice, Notice::Begin(_)),
            sample: event.sample(),
            timestamp_ns: event.timestamp_ns(),
            value: event.value(),
        };
        (self.function)(&event, std::ptr::with_exposed_provenance_mut(self.context_address));
    }
}
