export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --text: #1c2128; --muted: #59626e; --rule: #d8dce2;
  --good: #17702f; --bad: #bb2028; --warn: #855800;
  --s0: #1b63c9; --s1: #b34700; --s2: #0d7566; --s3: #7d45cf; --s4: #b32f7d; --s5: #59626e; }
@media (prefers-color-scheme: dark) { :root { --page: #101419; --panel: #1a2028; --text: #e4e9ef; --muted: #9aa5b1;
  --rule: #323b46; --good: #5bcf74; --bad: #ff8a82; --warn: #e5b545;
  --s0: #6cb0ff; --s1: #ffa45c; --s2: #4fd1bd; --s3: #c39bff; --s4: #ff92cb; --s5: #9aa5b1; } }
* { box-sizing: border-box; }
body { max-width: 72rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0 0 .5rem; font-size: 1.7rem; }
h2 { margin: 2rem 0 .5rem; font-size: 1.15rem; }
h3, h4 { margin: 1rem 0 .4rem; font-size: .95rem; }
p { margin: .3rem 0; }
a { color: var(--s0); }
.muted { color: var(--muted); }
.pass, .matched, .added { color: var(--good); }
.regression, .false_positive, .missed, .removed { color: var(--bad); }
.inconclusive, .unlisted, .duplicate, .error { color: var(--warn); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .7rem .35rem 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { color: var(--muted); font-weight: 600; }
td { min-width: 7rem; white-space: pre-wrap; }
td small { display: inline-block; color: var(--muted); }
pre { margin: .4rem 0; padding: .6rem .8rem; overflow-x: auto; border-radius: 6px; background: var(--panel); }
pre, code { font: 13px/1.45 ui-monospace, monospace; }
figure { display: flex; flex-wrap: wrap; gap: 1rem; align-items: center; margin: 0; }
svg { flex: 2 1 28rem; min-width: 0; max-width: 44rem; font-size: 12px; }
figcaption { flex: 1 1 16rem; min-width: 0; }
figcaption ul { padding: 0; list-style: none; }
figcaption li { margin: .4rem 0; }
.grid line { stroke: var(--rule); }
.grid text { fill: var(--muted); }
.mark line { stroke: var(--series); stroke-width: 2; }
.mark circle { fill: var(--series); stroke: var(--page); }
.mark text { fill: var(--page); font-weight: 700; }
.key { display: inline-block; width: 1.5em; border-radius: 50%; background: var(--series); color: var(--page);
  font-weight: 700; text-align: center; }
.s0 { --series: var(--s0); } .s1 { --series: var(--s1); } .s2 { --series: var(--s2); }
.s3 { --series: var(--s3); } .s4 { --series: var(--s4); } .s5 { --series: var(--s5); }
.case { border-bottom: 1px solid var(--rule); }
.case > summary { padding: .45rem 0; cursor: pointer; }
.case > summary > span { display: inline-block; margin-right: 1rem; }
.case > summary > .id { min-width: min(19rem, 80%); font-weight: 600; }
.case > summary > .result { min-width: min(15rem, 80%); }
.case > div { padding: 0 0 1rem 1rem; }
.arms { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); gap: 0 1.5rem; }
.item { margin: .4rem 0; padding: .3rem .7rem; border-left: 3px solid var(--rule); }
.text { white-space: pre-wrap; }
`;
