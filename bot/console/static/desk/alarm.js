// The sound and the notification for an emergency. Neither says what was written, or by whom.

const NOTES_HZ = [880, 660, 880, 660];
const NOTE_SECONDS = 0.22;
const VOLUME = 0.4;

let audio;

/** A browser lets a page make sound, or ask about notifications, only in answer to a press. */
export async function prepare({ sound, notification }) {
  if (sound) (audio ??= new AudioContext()).resume();
  if (notification && window.Notification?.permission === "default") await Notification.requestPermission();
}

/** Whether anything was sounded or shown. */
export async function raise({ sound, notification }, url) {
  const done = await Promise.allSettled([sound && play(), notification && notify(url)]);
  return done.some(({ value }) => value);
}

async function play() {
  audio ??= new AudioContext();
  // Where sound is not allowed yet, `resume` waits until it is.
  await Promise.race([audio.resume(), new Promise((resolve) => setTimeout(resolve, 500))]);
  if (audio.state !== "running") return false;
  NOTES_HZ.forEach((frequency, place) => {
    const start = audio.currentTime + place * NOTE_SECONDS;
    const [note, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(VOLUME, start).linearRampToValueAtTime(0, start + NOTE_SECONDS);
    note.connect(volume).connect(audio.destination);
    note.start(start);
    note.stop(start + NOTE_SECONDS);
  });
  return true;
}

/** Through a service worker, as Android shows no other kind. */
async function notify(url) {
  if (window.Notification?.permission !== "granted") return false;
  const registration = await navigator.serviceWorker.register("/static/desk/notifications.js");
  const worker = registration.installing ?? registration.waiting;
  while (!registration.active) await new Promise((resolve) => (worker.onstatechange = resolve));
  const options = { body: "An urgent conversation is waiting.", tag: "emergency", renotify: true, requireInteraction: true };
  await registration.showNotification("Oletalk", { ...options, data: url });
  return true;
}
