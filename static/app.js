// The only script of our own. Every page works without it. Load it in <head> without defer,
// so the saved theme is set before first paint. Listeners are delegated, so swapped-in markup needs no set-up.
(() => {
  "use strict";
  const root = document.documentElement;
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const on = (name, handler) => document.addEventListener(name, handler);

  // Theme. Storage can be blocked.
  try {
    if (localStorage.theme) root.dataset.theme = localStorage.theme;
  } catch {
    // The system's theme applies.
  }

  function toggleTheme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
    root.dataset.theme = dark ? "light" : "dark";
    try {
      localStorage.theme = root.dataset.theme;
    } catch {
      // The choice lasts for this page only.
    }
    drawCharts();
  }

  // The server writes times in the zone that this cookie names.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `farecap_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

  // The first page was written before the cookie was set.
  function localizeTimes() {
    if (root.dataset.zone === zone) return;
    const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    const styles = { clock: { ...clock, second: "2-digit" }, moment: { month: "short", day: "numeric", ...clock } };
    for (const time of document.querySelectorAll("time[data-style]")) {
      time.textContent = new Date(time.dateTime).toLocaleString("en-US", styles[time.dataset.style]);
    }
  }

  async function copy(button) {
    const text = button.closest(".copyable").querySelector("pre");
    getSelection().selectAllChildren(text);
    // Over plain HTTP there is no clipboard, and the text is left selected.
    await navigator.clipboard?.writeText(text.textContent);
    button.querySelector("use").setAttribute("href", "#i-check");
  }

  function fill(button) {
    const field = button.form.elements[button.dataset.fill];
    field.value = button.value;
    field.focus();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  on("click", ({ target }) => {
    if (target.closest("[data-theme-toggle]")) toggleTheme();
    if (target.closest("[data-print]")) print();
    if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
    if (target.closest("[data-fill]")) fill(target.closest("[data-fill]"));
    // For browsers from before commandfor.
    const opener = target.closest("[commandfor]");
    if (opener && !("command" in opener)) document.getElementById(opener.getAttribute("commandfor")).showModal();
  });

  // A double click must not give two credits or make two keys.
  const pause = 2000;
  on("submit", (event) => {
    const form = event.target;
    if (form.method !== "post" || event.submitter?.formMethod === "dialog") return;
    if (event.timeStamp - form.sentAt < pause) event.preventDefault();
    else form.sentAt = event.timeStamp;
  });

  // A sign-in link needs no click. A page that is only being prerendered must not use it up.
  function submitOnLoad() {
    const form = document.querySelector("form[data-submit-on-load]");
    if (document.prerendering) on("prerenderingchange", submitOnLoad);
    else form?.requestSubmit();
  }

  // A dialog whose form was refused comes back open, and only a script can make it modal.
  function reopenDialog() {
    const dialog = document.querySelector("dialog[open]");
    dialog?.close();
    dialog?.showModal();
  }

  // A figure must not claim to be live while the stream is down, or after its refresh has failed.
  let connected = false;
  let refreshFailed = false;
  function showConnection() {
    const live = connected && !refreshFailed;
    for (const label of document.querySelectorAll(".live")) {
      label.toggleAttribute("data-on", live);
      label.textContent = live ? "Live" : "Connecting…";
    }
  }
  const setConnected = (value) => () => {
    connected = value;
    showConnection();
  };
  on("htmx:sse:after:connection", setConnected(true));
  on("htmx:sse:before:connection", setConnected(false));
  on("htmx:sse:error", setConnected(false));
  on("htmx:sse:close", setConnected(false));
  on("htmx:after:swap", showConnection);

  const slowInterval = 5000;
  const announce = (name) => document.body.dispatchEvent(new Event(name, { bubbles: true }));
  on("htmx:finally:request", ({ target, detail }) => {
    if (target.id !== "live") return;
    refreshFailed = !(detail.ctx.response?.status < 400);
    if (refreshFailed && connected) setTimeout(announce, slowInterval, "refresh");
    showConnection();
  });

  // The last change of a burst gets its slow refresh too.
  let slowTimer = 0;
  let slowRefreshedAt = 0;
  function scheduleSlowRefresh() {
    clearTimeout(slowTimer);
    slowTimer = setTimeout(() => {
      slowRefreshedAt = Date.now();
      announce("slow-refresh");
    }, Math.max(slowRefreshedAt + slowInterval - Date.now(), 0));
  }
  on("refresh", scheduleSlowRefresh);

  // An old preview must not pass for that of what is typed now.
  function dropPreview({ target }) {
    if (target.id !== "preview") return;
    target.replaceChildren(document.getElementById("preview-failed").content.cloneNode(true));
    document.getElementById("verdict")?.replaceChildren("No preview of these changes.");
  }
  on("htmx:error", dropPreview);
  on("htmx:response:error", dropPreview);

  // The session has ended, so the server will answer with the sign-in page. A reload would lose
  // what is being typed, which sending the form keeps.
  let typed = false;
  on("input", () => (typed = true));
  on("signed-out", () => typed || location.reload());

  // Charts. The server sends each amount twice: a number to plot and the text to show.
  const chartData = (canvas) => document.getElementById(canvas.dataset.chart).textContent;
  on("htmx:after:swap", () => {
    const canvases = [...document.querySelectorAll("canvas[data-chart]")];
    if (canvases.some((canvas) => canvas.drawn !== chartData(canvas))) drawCharts();
  });

  function drawCharts() {
    if (!window.Chart) return; // A live update can come before the library. The page draws once that has loaded.
    for (const canvas of document.querySelectorAll("canvas[data-chart]")) {
      canvas.drawn = chartData(canvas);
      const data = JSON.parse(canvas.drawn);
      // A canvas cannot resolve light-dark(), so read finished colours from real elements.
      const frame = getComputedStyle(canvas.parentElement);
      const swatches = canvas.closest(".card").querySelectorAll(".legend .swatch");
      const colors = [...swatches].map((swatch) => getComputedStyle(swatch).color);
      Chart.defaults.font.family = frame.fontFamily;
      Chart.getChart(canvas)?.destroy();
      new Chart(canvas, {
        type: "bar",
        data: { labels: data.labels, datasets: data.series.map((s, i) => dataset(s, colors[i], data)) },
        options: chartOptions(data, frame.color, frame.borderTopColor),
      });
    }
  }

  function dataset(series, color, { unfinished }) {
    const faded = color.replace("rgb(", "rgba(").replace(")", ", .4)");
    return {
      label: series.name,
      data: series.values,
      backgroundColor: series.values.map((_, day) => (day === unfinished ? faded : color)),
      borderColor: "transparent",
      borderWidth: { top: 1 },
      borderRadius: 3,
      categoryPercentage: 0.8,
    };
  }

  function chartOptions(data, text, line) {
    const axis = { stacked: true, border: { display: false } };
    const dollars = (value) => "$" + value.toLocaleString("en-US", { minimumFractionDigits: Number.isInteger(value) ? 0 : 2, maximumFractionDigits: 6 });
    const callbacks = {
      label: (item) => ` ${item.dataset.label}  ${data.series[item.datasetIndex].texts[item.dataIndex]}`,
      footer: ([item]) => `Total ${data.totals[item.dataIndex]}`,
    };
    return {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { display: false },
        tooltip: { backgroundColor: "#11132e", padding: 10, bodySpacing: 4, multiKeyBackground: "transparent", callbacks },
      },
      scales: {
        x: { ...axis, grid: { display: false }, ticks: { color: text, maxRotation: 0, autoSkipPadding: 28 } },
        y: {
          ...axis,
          grid: { color: line, drawTicks: false },
          ticks: { color: text, padding: 8, maxTicksLimit: 6, callback: dollars },
        },
      },
    };
  }

  on("DOMContentLoaded", () => {
    submitOnLoad();
    localizeTimes();
    reopenDialog();
    document.fonts.ready.then(drawCharts);
  });
  systemDark.addEventListener("change", drawCharts);
})();
