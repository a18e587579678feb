// The header, the tiles, the findings and the shares of a run.

function showHeader() {
  const {model, place, opt_level: optLevel, inputs = []} = profile.about;
  if (model) {
    byId('title').textContent = printable(model.split('/').slice(-2).join('/'));
    byId('title').title = printable(model);
    document.title = `${byId('title').textContent} \u00b7 Weir profile`;
  }
  const facts = [
    model && 'Weir profile',
    counted(profile.runs, 'run'),
    counted(profile.threads, 'thread') + (place ? ` on ${place}` : ''),
    profile.limits.instruction_set,
    optLevel === 0 && 'no fusion',
    ...inputs.slice(0, 4).map((input) => `${input.name} ${input.dtype}[${input.shape.join(', ')}]`),
    inputs.length > 4 && counted(inputs.length - 4, 'more input'),
  ];
  byId('about').textContent = printable(facts.filter((fact) => fact).join(' \u00b7 '));
}

function showTiles() {
  const add = (label, value, note) => byId('tiles').append(element(
      'div.tile', element('span.muted', label), element('strong', value),
      element('span.muted', note)));
  const {limits, memory, preparation} = profile;
  add('Mean run', formatTime(profile.run_ms),
      `median ${formatTime(profile.p50_ms)}, p99 ${formatTime(profile.p99_ms)}`);
  const gflops = profile.flops / profile.run_ms / 1e6 || 0;
  add('Arithmetic', `${threeDigits(gflops)} GFLOP/s`,
      limits.gflops > 0 ? `${formatPercent(gflops / limits.gflops)} of this machine's limit` : '');
  if (memory) {
    add('Peak memory', formatBytes(memory.peak_bytes),
        `${formatBytes(weightBytes(memory))} of it weights`);
  }
  const setup = [
    ['load', profile.load_ms], ['plan', preparation.plan_ms], ['bind', preparation.bind_ms]
  ].filter(([, ms]) => ms !== undefined);
  add('Setting up', formatTime(sum(setup, ([, ms]) => ms)),
      setup.map(([name, ms]) => `${name}\u00a0${formatTime(ms)}`).join(', '));
  add('Steps', ops.length.toLocaleString('en'),
      `profiling adds ${formatTime(profile.profiler_ms)}`);
}

/** Sets what stands between backticks as code. */
function withCode(text) {
  return text.split(/`([^`]*)`/).map((part, i) => i % 2 ? element('code', part) : part);
}

function showFindings(table) {
  const cards = profile.findings.map((finding, i) => {
    const rows = new Set(profile.finding_rows[i].ops);
    const show = () => table.showOnly(finding.kind.replace('_', ' '), (op) => rows.has(op.index));
    const link = button('button.plain.link', show, `Show ${counted(rows.size, 'step')}`);
    return element(
        'div.finding',
        element(
            'div.number', element('strong', shareOfRun(finding.cost_ms)),
            element('span.muted', formatTime(finding.cost_ms))),
        element(
            'div', element('p', finding.text),
            element('p.muted', ...withCode(finding.remedy), ' ', rows.size > 0 ? link : null)));
  });
  const nothing = profile.runs === 0 ?
      'No run was profiled. Set ExecutorOptions::enable_profile, then run the program.' :
      'Nothing stands out. No fallback, reorder, missed fusion, slow step or rebinding costs ' +
          'as much as 1% of a run.';
  byId('finding-list').append(...(cards.length > 0 ? cards : [element('p.muted', nothing)]));
}

function shareRow(name, ms, color, onClick) {
  const cells = [
    clipped(name), bar(ms / profile.run_ms, color), element('span.number', formatTime(ms)),
    element('span.number.muted', shareOfRun(ms))
  ];
  return onClick ? button('button.plain.share', onClick, ...cells) : element('div.share', ...cells);
}

// In the room that the findings leave.
function showSlowest() {
  const count = Math.min(9 - 3 * profile.findings.length, ops.length);
  if (count <= 0) return;
  const rows =
      [...ops]
          .sort((a, b) => b.avg_ms - a.avg_ms)
          .slice(0, count)
          .map((op) => shareRow(op.name, op.avg_ms, colorOfType(op.type), () => select(op)));
  byId('slowest').append(element('h3', 'The slowest steps'), ...rows);
}

function showBreakdown(table) {
  const parent = byId('breakdown-bars');
  const add = (name, ms, color, keeps) =>
      parent.append(shareRow(name, ms, color, keeps && (() => table.showOnly(name, keeps))));
  if (profile.phases.length > 0) parent.append(element('h3', 'By phase'));
  for (const {name, avg_ms: ms} of profile.phases) {
    add(name, ms, '--accent', (op) => op.phase === name);
  }

  if (profile.phases.length > 0) parent.append(element('h3', 'By op type'));
  for (const {type, avg_ms: ms} of typesByTime.slice(0, COLORS)) {
    add(type, ms, colorOfType(type), (op) => op.type === type);
  }
  const rest = typesByTime.slice(COLORS);
  if (rest.length > 0) {
    add(counted(rest.length, 'other type'), sum(rest, (row) => row.avg_ms), REST_COLOR,
        (op) => !typeColors.has(op.type));
  }

  const overheads = profile.overheads.filter((row) => row.avg_ms > 0);
  if (overheads.length > 0) parent.append(element('h3', 'Between the steps'));
  for (const {name, avg_ms: ms} of overheads) add(name, ms, REST_COLOR);

  const events = [...profile.user_timings].sort((a, b) => b.total_ms - a.total_ms).slice(0, COLORS);
  if (events.length > 0) parent.append(element('h3', 'Your own events, for each run'));
  for (const {name, total_ms: ms} of events) add(name, ms / Math.max(profile.runs, 1), '--accent');
}
