import { mount } from 'svelte'
import Result from './Result.svelte'

mount(Result, { target: document.getElementById('root')! })
