import { type Context, icons } from '@koishijs/client'
import { h } from 'vue'
import LineIcon from './common/LineIcon.vue'
import EnvironmentPage from './EnvironmentPage.vue'
import { t } from './text'
import './styles.css'

const ICON = 'activity:chatluna-environment'

export default function (ctx: Context) {
  icons.register(ICON, { render: () => h(LineIcon, { name: 'environment', class: 'k-icon' }) })
  ctx.page({
    path: '/environment',
    name: () => t('title'),
    icon: ICON,
    order: 450,
    authority: 4,
    component: EnvironmentPage,
  })
}
