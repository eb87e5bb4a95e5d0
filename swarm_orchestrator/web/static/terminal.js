// xterm.js, joined to a managed terminal. The package that ships it wraps it as a Vue component, which asks for no
// more of Vue than these four functions.
const RETRY_MS = 1000;
const screen = document.getElementById("screen"), notice = document.getElementById("notice");
let mount, socket, size;
window.Vue = { ref: (value) => ({ value }), onMounted: (hook) => (mount = hook), watch() {}, onBeforeUnmount() {} };
await import("/xterm/trame-xterm.umd.js");

const send = (message) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
const heard = { input: (text) => send({ text }), resize: ({ cols, rows }) => send((size = { columns: cols, rows })) };
const options = {
  fontFamily: 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
  fontSize: innerWidth < 600 ? 11 : 13,
  theme: { background: "#0d1015", foreground: "#dfe4ec" },
  // What an agent prints is not a link.
  linkHandler: { activate() {} },
};
let terminal;
trame_xterm.install({
  component(_name, { setup }) {
    terminal = setup({ options, listen: Object.keys(heard) }, { emit: (name, value) => heard[name]?.(value), expose() {} });
  },
});
terminal.elem.value = screen;
mount();
terminal.fit();

function connect() {
  const address = `ws://${location.host}${screen.dataset.socket}?${new URLSearchParams(size)}`;
  socket = new WebSocket(address, ["swarm", localStorage.token ?? "none"]);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => (terminal.reset(), size && send(size), (notice.textContent = ""));
  socket.onmessage = ({ data }) => terminal.write(new Uint8Array(data));
  socket.onclose = ({ reason }) => {
    notice.textContent = reason || "Reconnecting…";
    setTimeout(connect, reason ? RETRY_MS * 5 : RETRY_MS);
  };
}
connect();
// On a phone, that would raise the keyboard over what there is to read.
if (location.hash !== "#beside" && matchMedia("(hover: hover)").matches) terminal.focus();
