// What the package's image is for, as root and as a user whom it does not know.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { sh } = require('../../backends/docker/setup')
const { WHEEL_NAME, makeWheel } = require('./wheel')

const python = (script) => `python3 - <<'END'\n${script}\nEND`

/** matplotlib warns of each character that it cannot draw. */
const chartWith = (settings) => python(`import warnings, matplotlib.pyplot as plt
warnings.filterwarnings('error', 'Glyph')
${settings}
plt.bar(['北京', '上海'], [7, -5]); plt.title('销量'); plt.savefig('chart.png'); plt.savefig('chart.pdf')
print('drawn')`)

const JOBS = {
  'a chart with Chinese text': [chartWith(''), 'drawn'],
  'the same in a font that is not there': [chartWith('plt.rcParams["font.sans-serif"] = ["SimHei"]'), 'drawn'],
  'the same in a style with fonts of its own': [chartWith('plt.style.use("seaborn-v0_8")'), 'drawn'],
  'a workbook, and its formula': [`${python(`import pandas
pandas.DataFrame({'城市': ['北京'], '销量': [7], '两倍': ['=B2*2']}).to_excel('表.xlsx', index=False)
print(pandas.read_excel('表.xlsx')['销量'].sum())`)}
soffice --headless --convert-to 'csv:Text - txt - csv (StarCalc):44,34,76' 表.xlsx > /dev/null; tail -1 表.csv`,
  '7\n北京,7,14'],
  'an old Excel file': [`echo 'total\n7' > old.csv; soffice --headless --convert-to xls old.csv > /dev/null
python -c 'import pandas; print(pandas.read_excel("old.xls").total.sum())'`, '7'],
  'Word to text and to PDF, and PDF to text and to a picture': [`${python(`import docx
document = docx.Document(); document.add_paragraph('年度报告'); document.save('报告.docx')`)}
pandoc -t plain 报告.docx; soffice --headless --convert-to pdf 报告.docx > /dev/null
pdftotext 报告.pdf - | head -1; pdffonts 报告.pdf | grep -o WenQuanYi; pdftoppm -png -r 20 报告.pdf page; ls page*`,
  '年度报告\n年度报告\nWenQuanYi\npage-1.png'],
  'a PDF that names a Chinese font and does not hold it': [`${python(`import pypdf
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas
pdfmetrics.registerFont(cidfonts.UnicodeCIDFont('STSong-Light'))
canvas = Canvas('发票.pdf'); canvas.setFont('STSong-Light', 12); canvas.drawString(50, 50, '发票'); canvas.save()
print(len(pypdf.PdfReader('发票.pdf').pages))`)}
pdftotext 发票.pdf - | head -1`, '1\n发票'],
  'under a disk limit, space is taken only by writing': [`fallocate -l 1M room 2>&1 | grep -o 'not supported'
python -c 'import os; os.posix_fallocate(os.open("room", os.O_RDWR | os.O_CREAT), 0, 8192)'
fallocate --punch-hole -l 4096 room; stat -c %s room`, 'not supported\n8192'],
}

/** @param {{ startBot: Function, image: string }} engine */
function testJobs(engine) {
  for (const user of [undefined, '1000:1000']) {
    test(`the usual jobs, as ${user ?? 'root'}`, async (t) => {
      const machine = await (await engine.startBot(t, { image: engine.image, user, diskMb: 2048 })).open('a')
      for (const [job, [command, output]] of Object.entries(JOBS)) {
        await t.test(job, async () => assert.equal(await sh(machine, `set -e\n${command}`), output))
      }
      await t.test('pip installs a package', async () => {
        await machine.write(WHEEL_NAME, await makeWheel())
        const { stdout, stderr } = await machine.exec({ command: 'pip install -q *.whl && python -c "import palette"' })
        assert.deepEqual([stdout, stderr], ['', ''])
      })
    })
  }
}

module.exports = { python, testJobs }
