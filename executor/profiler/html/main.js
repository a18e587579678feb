// Puts the page together.

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  for (const chart of charts) chart.draw();
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
setTheme(prefersDark.matches);
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId('theme').onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');

const stepTable = new StepTable();
showHeader();
showTiles();
showFindings(stepTable);
showSlowest();
showBreakdown(stepTable);
showTimeline();
showMemory();
showRoofline();

selectionListeners.push(showDetails);
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') select(null);
});
