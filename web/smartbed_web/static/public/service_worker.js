/** Shows pushed alerts while no page is open, and acknowledges them. It caches nothing. */

const PATIENCE_MS = 10_000;

/** A later message about an alert takes the place of the earlier one. */
function show(message) {
  const calls = !message.all_clear;
  return registration.showNotification(message.title, {
    body: message.text,
    tag: message.tag,
    icon: "/static/public/icon-192.png",
    data: message,
    renotify: calls,
    requireInteraction: calls,
    silent: !calls,
    actions: calls && message.alert_id ? [{ action: "acknowledge", title: "Acknowledge" }] : [],
  });
}

/** A tap that did not work must not look as if it had. */
async function acknowledge(message) {
  const path = `/phone/alerts/${encodeURIComponent(message.alert_id)}/acknowledge`;
  const response = await fetch(path, { method: "POST", signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (response?.ok) return;
  const reasons = { 401: "your shift on this phone has ended", undefined: "the server did not answer" };
  const reason = reasons[response?.status] ?? (await response.json().catch(() => ({}))).detail ?? `error ${response.status}`;
  await show({ ...message, text: `Not acknowledged: ${reason}.` });
}

addEventListener("install", () => skipWaiting());
addEventListener("push", (event) => event.waitUntil(show(event.data.json())));
addEventListener("notificationclick", (event) => {
  const { notification, action } = event;
  notification.close();
  event.waitUntil(action === "acknowledge" ? acknowledge(notification.data) : clients.openWindow(notification.data.path));
});
