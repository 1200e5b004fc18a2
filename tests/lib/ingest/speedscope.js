// Prints what speedscope's importer makes of each file: speedscope.js BUNDLE FILE...
// Its package holds only the bundled page, so this runs that up to where it would draw.
'use strict';
const fs = require('fs');
const vm = require('vm');

// Stands in for any part of a browser.
const anything = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => '' : anything),
  apply: () => anything,
  construct: () => anything,
});

function loadImporter(path) {
  const bundle = fs.readFileSync(path, 'utf8');
  const name = /function (\w+)\(\w+,\w+\)\{return\(await \w+\)\.importProfilesFromArrayBuffer/;
  const script = bundle.slice(0, bundle.lastIndexOf('console.log(`speedscope v'));
  const page = { document: anything, navigator: anything, matchMedia: anything, console: anything,
    addEventListener: anything, location: { hash: '', protocol: 'file:' } };
  page.window = page.self = page;
  const body = `let importer;${script}importer=${name.exec(bundle)[1]}})();return importer`;
  return vm.compileFunction(body, [], { contextExtensions: [page] })();
}

async function main(bundle, ...files) {
  const importer = loadImporter(bundle);
  for (const file of files) {
    const [profile] = (await importer(file, new Uint8Array(fs.readFileSync(file)).buffer)).profiles;
    const functions = [];
    profile.forEachFrame((frame) => functions.push(frame.name));
    console.log(JSON.stringify({ total: profile.getTotalNonIdleWeight(), functions }));
  }
}

main(...process.argv.slice(2));
