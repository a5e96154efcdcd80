const js = require('@eslint/js')
const stylistic = require('@stylistic/eslint-plugin')
const regexp = require('eslint-plugin-regexp')
const vue = require('eslint-plugin-vue')
const globals = require('globals')
const typescript = require('typescript-eslint')
const noSilentCatch = require('./scripts/lint/no-silent-catch')

const TYPESCRIPT_FILES = ['**/*.ts', '**/*.vue']

module.exports = [
  { ignores: ['build/', 'prebuilds/', 'js/console/dist/'] },
  js.configs.recommended,
  stylistic.configs.customize({ arrowParens: true, braceStyle: '1tbs' }),
  ...typescript.configs.recommended.map((config) => ({ ...config, files: TYPESCRIPT_FILES })),
  ...vue.configs['flat/recommended'].map((config) => ({ ...config, files: ['**/*.vue'] })),
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      '@stylistic/list-style': 'off',
      '@stylistic/max-len': ['error', { code: 120, ignoreUrls: true, ignoreRegExpLiterals: true }],
      '@stylistic/quotes': ['error', 'single', { avoidEscape: true }],
      'eqeqeq': ['error', 'always', { null: 'ignore' }],
      'max-lines': ['error', 500],
      'no-eval': 'error',
      'no-throw-literal': 'error',
      'no-var': 'error',
      'object-shorthand': 'error',
      'prefer-const': ['error', { destructuring: 'all', ignoreReadBeforeAssign: true }],
    },
  },
  {
    files: ['**/*.js'],
    languageOptions: { sourceType: 'commonjs', globals: globals.node },
    rules: { 'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }] },
  },
  {
    // The addon does this work; see the architecture in the docs.
    files: ['js/**/*.js'],
    rules: {
      'no-restricted-modules': ['error', 'child_process', 'node:child_process', 'ssh2', 'dockerode', 'e2b'],
      'no-restricted-syntax': ['error', {
        selector: 'CallExpression > MemberExpression.callee[property.name="logger"]',
        message: 'ctx.logger is gone once Koishi has stopped. Use loggerOf.',
      }],
    },
  },
  {
    // Models and machines choose the text that these match, and a match blocks the bot.
    files: ['js/**'],
    plugins: { regexp },
    rules: {
      'regexp/no-super-linear-backtracking': ['error', { report: 'potential' }],
      'regexp/no-super-linear-move': ['error', { report: 'potential' }],
    },
  },
  {
    files: ['js/**/*.{js,ts,vue}'],
    plugins: { local: { rules: { 'no-silent-catch': noSilentCatch } } },
    rules: { 'local/no-silent-catch': 'error' },
  },
  {
    // Browser tests pass functions to the page.
    files: ['js/console/client/**', 'test/browser/**'],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ['**/*.vue'],
    languageOptions: { parserOptions: { parser: typescript.parser } },
    rules: {
      // The line length decides where a tag breaks.
      'vue/max-attributes-per-line': 'off',
      'vue/singleline-html-element-content-newline': 'off',
    },
  },
]
