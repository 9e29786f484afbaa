import type { NextConfig } from 'next'

const server = process.env.PAPERCLIP_URL ?? 'http://127.0.0.1:8787'
const config: NextConfig = {
  rewrites: async () => [{ source: '/api/v1/clip/:path*', destination: `${server}/api/v1/clip/:path*` }],
  poweredByHeader: false,
}

export default config
