// A worker's timer keeps time in a hidden tab, where a page's own may run only once a minute.

onmessage = ({ data: every }) => setInterval(() => postMessage("tick"), every);
