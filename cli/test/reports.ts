import { printable } from '../terminal.js'
import type { Suite, TestCase } from './run-tests.js'

const MARKS = { passed: 'pass', failed: 'FAIL', skipped: 'skip' }
/** Stack frames of packages and of scenelink's own guest, which hide the author's. */
const FOREIGN_FRAME = /^ {4}at .*(node_modules[\\/]|\(?scenelink:\d|<anonymous>\)$|\(native\)$)/
/** XML 1.0 cannot hold these, even as references. The controls are escaped before. */
const NOT_XML = /[\ufffe\uffff]|\p{Surrogate}/gu

export const countOf = (tests: TestCase[], status: TestCase['status']): number =>
  tests.filter((test) => test.status === status).length

function detailsOf({ status, error = '', output }: TestCase): string[] {
  if (status === 'passed') return []
  const [message] = error.split('\n')
  // The SDK logs the error of a test that fails.
  const logged = output.filter((text) => !message || !text.startsWith(message)).flatMap((text) => text.split('\n'))
  const lines = [...error.split('\n'), ...logged.map((line) => `log: ${line}`)]
  return lines.filter((line) => !FOREIGN_FRAME.test(line.replace('log: ', ''))).map((line) => `        ${line}`)
}

export function textReport(suites: Suite[]): string {
  const all = suites.flatMap(({ tests }) => tests)
  const lines = suites.flatMap(({ scene, tests }) => [
    tests.length > 0 ? scene : `${scene} has no tests`,
    ...tests.flatMap((test) => [`  ${MARKS[test.status]}  ${test.name}`, ...detailsOf(test)]),
    '',
  ])
  const counts = (['passed', 'failed', 'skipped'] as const).map((status) => `${countOf(all, status)} ${status}`)
  return `${[...lines, counts.join(', ')].map(printable).join('\n')}\n`
}

function escaped(text: string): string {
  const plain = text.split('\n').map(printable).join('\n').replace(NOT_XML, '\ufffd')
  return plain.replace(/[&<>"\n\t]/g, (character) => `&#${character.charCodeAt(0)};`)
}

function totalsOf(tests: TestCase[]): string {
  const time = tests.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3)
  return `tests="${tests.length}" failures="${countOf(tests, 'failed')}" skipped="${countOf(tests, 'skipped')}" time="${time}"`
}

function testElement(scene: string, { name, status, seconds, error = '', output }: TestCase): string[] {
  const message = `message="${escaped(error.split('\n')[0] ?? '')}"`
  return [
    `    <testcase classname="${escaped(scene)}" name="${escaped(name)}" time="${seconds.toFixed(3)}">`,
    ...(status === 'failed' ? [`      <failure ${message}>${escaped(error)}</failure>`] : []),
    ...(status === 'skipped' ? [`      <skipped ${message}/>`] : []),
    ...(output.length > 0 ? [`      <system-out>${escaped(output.join('\n'))}</system-out>`] : []),
    '    </testcase>',
  ]
}

export function junitReport(suites: Suite[]): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totalsOf(suites.flatMap(({ tests }) => tests))}>`,
    ...suites.flatMap(({ scene, tests }) => [
      `  <testsuite name="${escaped(scene)}" ${totalsOf(tests)}>`,
      ...tests.flatMap((test) => testElement(scene, test)),
      '  </testsuite>',
    ]),
    '</testsuites>\n',
  ].join('\n')
}
